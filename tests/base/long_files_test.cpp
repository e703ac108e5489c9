#include <algorithm>
#include <numeric>

#include "base/spill.hpp"
#include "base/text.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

void expect_reads_back() {
  std::vector<int64_t> numbers(400'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  SpilledList<int64_t> list;
  for (size_t first = 0; first < numbers.size(); first += 1000) list.append(std::span(numbers).subspan(first, 1000));
  EXPECT_EQ(list.read(0, list.size()), numbers);
  for (const int64_t first : {0, 131'999, 395'999, 399'998})
    EXPECT_EQ(list.read(first, 2), (std::vector{first, first + 1}));
}

TEST(SpilledList, ReadsBackAcrossFileAndMemory) { expect_reads_back(); }

TEST(SpilledList, StaysInMemoryWithoutATemporaryFolder) {
  const std::string usual = std::filesystem::temp_directory_path();
  setenv("TMPDIR", "/no/such/folder", 1);
  expect_reads_back();
  setenv("TMPDIR", usual.c_str(), 1);
}

TEST(TextInPieces, HasTheLinesOfTheWholeHoweverItWasSaved) {
  const ScratchFolder folder;
  for (const std::string_view end : {"\n", "\r\n", "\r"}) {
    // Lines of odd length, so that some piece ends at each place in a line.
    std::string narrow;
    for (int line = 0; line < 80'000; ++line) narrow.append(end.size() == 1 ? "\xE9.jp" : "\xE9.j").append(end);
    std::string little;
    std::string big;
    for (const char letter : narrow) {
      little += {letter, letter == '.' ? '\n' : '\0'};  // a line feed's byte inside another character
      big += {letter == '\xE9' ? '\r' : '\0', letter};
    }
    for (const std::string& bytes : {narrow + "last", "\xFF\xFE" + little, "\xFE\xFF" + big}) {
      const Path file = folder.write("list.txt", bytes);
      std::vector<std::string> lines;
      read_text_in_pieces(file, "list", [&](std::string_view piece) {
        EXPECT_LT(piece.size(), 100'000);
        for (const std::string_view line : split_lines(piece)) lines.emplace_back(line);
      });
      EXPECT_TRUE(std::ranges::equal(lines, split_lines(read_text_file(file, "list"))));
    }
  }
}

}  // namespace
}  // namespace snugnet::testing
