#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "base/encoding.hpp"
#include "base/spill.hpp"
#include "base/text.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::HasSubstr;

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

TEST(FileLimits, AFileThatIsTooLargeIsRefusedByItsSize) {
  const ScratchFolder folder;
  const Path file = folder.write("a.png", "four");
  EXPECT_EQ(read_file(file, "image", 4), "four");
  std::filesystem::resize_file(file, most_file_bytes + 1);  // a hole, which takes no disk
  EXPECT_THAT(message_of([&] { read_file(file, "image"); }),
              HasSubstr("a.png: the image is larger than the limit of 2,048 MiB"));
}

TEST(FileLimits, TextThatIsTooLargeIsRefused) {
  const ScratchFolder folder;
  const Path file = folder.write("net.cfg", std::string(most_text_bytes + 1, 'a'));
  EXPECT_THAT(message_of([&] { read_text_file(file, "model file"); }),
              HasSubstr("net.cfg: the model file is larger than the limit of 32.0 MiB"));
}

TEST(FileLimits, AnEndlessDeviceIsRefused) {
  EXPECT_THAT(message_of([] { read_file("/dev/zero", "image", mebibyte); }), HasSubstr("larger than the limit"));
  EXPECT_THAT(message_of([] { read_text_file("/dev/zero", "model file"); }), HasSubstr("this is not text"));
  EXPECT_THAT(message_of([] { read_text_in_pieces("/dev/zero", "list", [](std::string_view) {}); }),
              HasSubstr("this is not text"));
}

TEST(FileLimits, ALineThatIsTooLongIsRefusedByItsNumber) {
  const ScratchFolder folder;
  const auto refusal = [&](Bytes length) {
    const Path file = folder.write("train.txt", "a\r\nb\rc\n" + std::string(length, 'd') + "\ne\n");
    return message_of([&] { read_text_in_pieces(file, "list", [](std::string_view) {}); });
  };
  EXPECT_EQ(refusal(most_line_bytes), "nothing was thrown");
  EXPECT_THAT(refusal(2 * most_line_bytes), HasSubstr("train.txt:4: the line is longer than the limit of 1.0 MiB"));
}

// These two take minutes if the time grows with the square of the length.
TEST(LongText, ManyByteOrderMarksAreRemoved) {
  std::string bytes;
  for (int line = 0; line < 2'000'000; ++line) bytes += "\xEF\xBB\xBF\n";
  EXPECT_TRUE(without_marks(bytes) == std::string(2'000'000, '\n'));
}

TEST(LongText, IsNoMisspeltWord) {
  const std::string word(mebibyte, 'a');
  const std::string_view candidates[] = {std::string_view(word).substr(1)};
  EXPECT_FALSE(nearest_word(word, candidates));
}

}  // namespace
}  // namespace snugnet::testing
