#include <gmock/gmock.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/bytes.hpp"
#include "base/encoding.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_view_literals;

TEST(Bytes, ReadsEveryUsualSpelling) {
  EXPECT_EQ(parse_bytes("2GiB"), 2 * gibibyte);
  EXPECT_EQ(parse_bytes(" 1.5 g "), 1536 * mebibyte);
  EXPECT_EQ(parse_bytes("1900mib"), 1900 * mebibyte);
  EXPECT_EQ(parse_bytes("500MB"), 500'000'000);
  EXPECT_EQ(parse_bytes("4096"), 4096);
}

TEST(Bytes, RefusesWhatIsNoAmount) {
  for (const char* text : {"", "GiB", "-1GiB", "1.2.3G", "2 gigs", "1,5GiB", "99999999TiB"}) {
    EXPECT_THAT(message_of([&] { parse_bytes(text); }), HasSubstr("is not an amount of memory")) << text;
  }
}

TEST(Bytes, ShowsLargeAmountsInMebibytes) {
  EXPECT_EQ(format_bytes(512), "512 B");
  EXPECT_EQ(format_bytes(1536), "1.5 KiB");
  EXPECT_EQ(format_bytes(7 * mebibyte / 2), "3.5 MiB");
  EXPECT_EQ(format_bytes(80 * gibibyte), "81,920 MiB");
}

TEST(Bytes, ProductsPassThirtyTwoBitsButNeverOverflow) {
  EXPECT_EQ(checked_product({1 << 20, 1 << 20, 1 << 10}), int64_t{1} << 50);
  EXPECT_THROW(checked_product({1 << 20, 1 << 20, 1 << 11}), DoesNotFit);
  EXPECT_THROW(checked_product({int64_t{1} << 40, int64_t{1} << 40}), DoesNotFit);
  EXPECT_EQ(round_up(65, 32), 96);
  EXPECT_EQ(divide_up(64, 32), 2);
}

std::string text_of(std::string_view bytes) {
  const ScratchFolder folder;
  return read_text_file(folder.write("a.txt", bytes), "list");
}

TEST(Text, IsInTheEncodingOfItsMarkOrElseUtf8) {
  for (const std::string_view bytes : {"n\xC3\xA9"sv, "\xEF\xBB\xBFn\xC3\xA9"sv, "n\xEF\xBB\xBF\xC3\xA9\x1A"sv,
                                       "\xFF\xFEn\0\xE9\0"sv, "\xFE\xFF\0n\0\xE9"sv}) {
    EXPECT_EQ(text_of(bytes), "n\xC3\xA9") << ::testing::PrintToString(bytes);
  }
  EXPECT_EQ(text_of(""), "");
  EXPECT_EQ(text_of("# \x8F\x89\x8A\xFA\nbatch=2"), "# \x8F\x89\x8A\xFA\nbatch=2") << "a comment in Shift JIS";
}

TEST(Text, BinaryDataAndUnmarkedUtf16AreNotText) {
  for (const std::string_view bytes : {"\xFF\xD8\xFF\xE0\0\x10JFIF\0"sv, "n\0\xE9\0"sv, "\xFF\xFEn\0\xE9"sv,
                                       "\xFF\xFE\0\xD8n\0n\0"sv, "\xFF\xFE\0\0n\0\0\0"sv}) {
    EXPECT_THAT(message_of([&] { text_of(bytes); }), says("this is not text", "save it as UTF-8"));
  }
}

TEST(Text, OnlyWholeUtf8IsValid) {
  for (const char* text : {"", "cat", "\xE7\x8C\xAB", "\xF0\x9F\x90\x88"}) EXPECT_TRUE(is_utf8(text)) << text;
  for (const char* text : {"caf\xE9", "\xEA\xEE\xF2", "\xE7\x8C", "\xC0\xAF", "\xF8\x88\x80\x80\x80"})
    EXPECT_THAT(message_of([&] { require_utf8(text, {"a.names", 2}); }), says("a.names:2: ", "save it as UTF-8"));
}

TEST(Text, IsMadeHarmlessForATerminalOrAShell) {
  EXPECT_EQ(printable("a\tb\r\n\xE7\x8C\xAB \xC2\xA0"), "a\tb\r\n\xE7\x8C\xAB \xC2\xA0");
  EXPECT_EQ(printable("\x1B[2J\r\x7F\xC2\x9B\xE9\xC2"), R"(\u001b[2J\u000d\u007f\u009b\xe9\xc2)");
  EXPECT_EQ(shell_word("run/a_1.cfg"), "run/a_1.cfg");
  EXPECT_EQ(shell_word("it's $HOME"), R"('it'\''s $HOME')");
}

TEST(Text, Splits) {
  EXPECT_THAT(split_lines("a\r\nb\rc\n\nd"), ElementsAre("a", "b", "c", "", "d"));
  EXPECT_THAT(split_lines("a\n"), ElementsAre("a"));
  EXPECT_THAT(split(" 1, 2 ,,\t3 4,", ","), ElementsAre("1", "2", "3 4"));
  EXPECT_EQ(trim("\xC2\xA0 \ta b \xC2\xA0\r"), "a b");
  EXPECT_EQ(lower_case("Batch_\xC3\x89"), "batch_\xC3\x89");
}

TEST(Text, ANumberIsTheWholeText) {
  EXPECT_EQ(parse_integer("+12"), 12);
  EXPECT_EQ(parse_real("-.5e1"), -5);
  for (const char* text : {"", "1.0", "12px", "+-1", "99999999999999999999"}) EXPECT_FALSE(parse_integer(text)) << text;
  for (const char* text : {"", "0,5", "nan", "inf", "1e999", "1 "}) EXPECT_FALSE(parse_real(text)) << text;
  EXPECT_EQ(with_thousands(1234567), "1,234,567");
  EXPECT_EQ(with_thousands(-123456), "-123,456");
}

TEST(Text, OffersOnlyNearWords) {
  constexpr std::string_view words[] = {"width", "height", "subdivisions", "hue"};
  EXPECT_EQ(nearest_word("subdivison", words), "subdivisions");
  EXPECT_EQ(nearest_word("widht", words), "width");
  EXPECT_EQ(nearest_word("depth", words), std::nullopt);
  EXPECT_EQ(nearest_word("", words), std::nullopt);
}

TEST(Errors, NameThePlaceTheCauseAndTheMend) {
  EXPECT_STREQ(InputError({"a.cfg", 12}, "too wide", "Narrow it.").what(), "a.cfg:12: too wide\n  Narrow it.");
  EXPECT_STREQ(InputError({"a.cfg"}, "empty", "").what(), "a.cfg: empty");
  EXPECT_THAT(message_of<Error>([] { ensure(false, "it holds"); }),
              HasSubstr("internal error: expected that it holds"));
}

TEST(Files, WritingReplacesTheFileAndLeavesNothingElse) {
  const ScratchFolder folder;
  const std::string bytes = std::string(200'000, '\0') + "end";
  write_file(folder.write("a b.bin", "old"), bytes);
  EXPECT_EQ(read_file(folder / "a b.bin", "file"), bytes);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, AreWrittenThroughLinksAndKeepTheirPermissions) {
  using std::filesystem::perms;
  const ScratchFolder folder;
  permissions(folder.write("far/real", "old"), perms::owner_read | perms::owner_write);
  std::filesystem::create_symlink("far/real", folder / "link");
  std::filesystem::create_symlink("far/new", folder / "dangling");
  std::filesystem::create_symlink("loop", folder / "loop");
  for (const char* name : {"link", "dangling"}) {
    write_file(folder / name, name);
    EXPECT_TRUE(is_symlink(folder / name));
  }
  EXPECT_EQ(read_file(folder / "far/real", "file") + read_file(folder / "far/new", "file"), "linkdangling");
  EXPECT_EQ(status(folder / "far/real").permissions(), perms::owner_read | perms::owner_write);
  EXPECT_THAT(message_of<Error>([&] { write_file(folder / "loop", ""); }), HasSubstr("symbolic links"));
}

TEST(Files, APipeIsWrittenToAndStays) {
  const ScratchFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const int reader = open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  write_file(folder / "pipe", "words");
  std::string heard(5, ' ');
  EXPECT_EQ(read(reader, heard.data(), heard.size()), 5);
  close(reader);
  EXPECT_EQ(heard, "words");
  EXPECT_TRUE(is_fifo(folder / "pipe"));
}

TEST(Files, AFailedWriteLeavesWhatWasThere) {
  const ScratchFolder folder;
  const Path kept = folder.write("taken/kept", "old");
  EXPECT_THAT(message_of<Error>([&] { write_file(folder / "taken", "new"); }), HasSubstr("taken: cannot write"));
  EXPECT_THAT(message_of<Error>([&] { write_file(folder / "no/file", "new"); }), HasSubstr("the folder exists"));
  EXPECT_EQ(read_file(kept, "file"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, ReadingSaysWhatTheFileWasFor) {
  const ScratchFolder folder;
  EXPECT_THAT(message_of([&] { read_file(folder / "absent", "model file"); }),
              AllOf(HasSubstr("absent: cannot read the model file"), HasSubstr("No such file")));
  EXPECT_THAT(message_of([&] { read_file(folder.path(), "model file"); }), HasSubstr("Is a directory"));
  EXPECT_THAT(message_of([&] { read_text_file(folder.write("binary", "ab\0\0"sv), "model file"); }),
              HasSubstr("not text, so it cannot be the model file"));
}

TEST(Files, AFolderForResultsIsMadeUnlessAFileIsInTheWay) {
  const ScratchFolder folder;
  ensure_writable_folder(folder / "run one/out");
  EXPECT_TRUE(std::filesystem::is_directory(folder / "run one/out"));
  EXPECT_THAT(message_of([&] { ensure_writable_folder(folder.write("plain", "")); }), HasSubstr("cannot use this"));
}

}  // namespace
}  // namespace snugnet::testing
