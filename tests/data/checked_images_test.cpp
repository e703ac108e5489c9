#include "data/checked_images.hpp"

#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using Record = CheckedImages::Record;

Record record_of(uint32_t number) { return {number * 0x2545F4914F6CDD1DULL, number, number % 7, number % 2}; }

void add_up_to(CheckedImages& memory, uint32_t first, uint32_t end) {
  std::vector<Record> records;
  for (uint32_t number = first; number < end; ++number) records.push_back(record_of(number));
  memory.add(records);
}

bool knows(const CheckedImages& memory, uint32_t number) {
  const Record wanted = record_of(number);
  const std::optional<Record> found = memory.find(wanted.key);
  return found && found->size() == wanted.size() && found->turned == wanted.turned;
}

TEST(CheckedImages, FindsMoreThanItHoldsInMemoryNowAndInALaterRun) {
  constexpr uint32_t count = 150'000;
  const ScratchFolder folder;
  CheckedImages now(folder.path());
  for (uint32_t first = 0; first < count; first += 10'000) add_up_to(now, first, first + 10'000);
  const CheckedImages later(folder.path());
  for (uint32_t number = 0; number < count + 1000; number += 97) {
    ASSERT_EQ(knows(now, number), number < count) << number;
    ASSERT_EQ(knows(later, number), number < count) << number;
  }
}

TEST(CheckedImages, LosesOnlyTheRecordThatAKillCutShort) {
  const ScratchFolder folder;
  CheckedImages killed(folder.path());
  add_up_to(killed, 0, 3);
  resize_file(folder / ".checked-images", 3 * sizeof(Record) - 5);
  CheckedImages next(folder.path());
  add_up_to(next, 3, 4);
  const CheckedImages later(folder.path());
  for (const uint32_t number : {0, 1, 2, 3}) EXPECT_EQ(knows(later, number), number != 2) << number;
}

}  // namespace
}  // namespace snugnet::testing
