#include "formats/darknet/cfg_editor.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "formats/darknet/cfg.hpp"
#include "formats/random_cfg.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

std::string edited(std::string_view bytes, const std::vector<Override>& overrides) {
  return edit_darknet_cfg(bytes, "net.cfg", overrides);
}

std::string in_utf16(std::u16string_view text, std::endian order) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(order == std::endian::little ? unit : unit >> 8);
    bytes += static_cast<char>(order == std::endian::little ? unit >> 8 : unit);
  }
  return bytes;
}

TEST(CfgEditor, ChangesOnlyTheValue) {
  EXPECT_EQ(
      edited("[net]\n#subdivisions=1\n  Subdivisions = 8  # for 8 GB\nbatch=64\n[maxpool]", {{"subdivisions", "16"}}),
      "[net]\n#subdivisions=1\n  Subdivisions = 16  # for 8 GB\nbatch=64\n[maxpool]");
}

TEST(CfgEditor, OfARepeatedKeyChangesTheOneThatCounts) {
  EXPECT_EQ(edited("[net]\nbatch=1\nbatch=64\n[maxpool]\n", {{"batch", "32"}}),
            "[net]\nbatch=32\nbatch=64\n[maxpool]\n");
}

TEST(CfgEditor, AddsAMissingKeyWithTheFilesOwnLineEnds) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    EXPECT_EQ(edited(fmt::format("[net]{0}batch=64{0}[maxpool]{0}", end), {{"subdivisions", "4"}, {"batch", "8"}}),
              fmt::format("[net]{0}subdivisions=4{0}batch=8{0}[maxpool]{0}", end));
  }
}

TEST(CfgEditor, ClassesChangeEveryHeadAndTheFiltersBeforeIt) {
  const std::string head = "[convolutional]\nfilters=255\n[yolo]\nmask=0,1,2\nclasses=80\n";
  const std::string wanted = "[convolutional]\nfilters=21\n[yolo]\nmask=0,1,2\nclasses=2\n";
  EXPECT_EQ(edited("[net]\n" + head + head, {{"classes", "2"}}), "[net]\n" + wanted + wanted);
}

TEST(CfgEditor, KeepsTheEncoding) {
  const std::vector<Override> wider = {{"width", "1024"}};
  for (const std::string start : {"\xEF\xBB\xBF# gr\xC3\xBCn\n", "# gr\xFCn\n"}) {
    EXPECT_EQ(edited(start + "[net]\nwidth=416\n[maxpool]\n", wider), start + "[net]\nwidth=1024\n[maxpool]\n");
  }
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    // U+4E0A has the byte of a line feed in it.
    EXPECT_EQ(edited(in_utf16(u"\uFEFF[net]\r\n# \u4E0A\r\nwidth=416\r\n[maxpool]\r\n", order), wider),
              in_utf16(u"\uFEFF[net]\r\n# \u4E0A\r\nwidth=1024\r\n[maxpool]\r\n", order));
  }
}

TEST(CfgEditor, RefusesAnEditThatWouldSaySomethingElse) {
  const auto refusal = [](std::string_view bytes, const Override& given) {
    return message_of([&] { edited(bytes, {given}); });
  };
  EXPECT_THAT(refusal("[net]\r\xEF\xBB\xBF\nbatch=8\nwidth=416\n[maxpool]", {"width", "64"}),
              ::testing::HasSubstr("net.cfg:1: cannot write width"));
  EXPECT_THAT(refusal("[net]\n[maxpool]", {"steps", "10,\n20"}), ::testing::HasSubstr("cannot write steps"));
}

TEST(CfgEditor, AnEditedFileReadsAsTheOverridesDo) {
  EXPECT_TRUE(rc::check([](uint64_t seed, uint8_t burn_in) {
    const std::string text = random_cfg(seed);
    const std::vector<Override> overrides = {
        {"burn_in", std::to_string(burn_in)}, {"batch", "6"}, {"subdivisions", "3"}};
    const Model found = model_in(edited(text, overrides));
    const Model expected = model_in(text, overrides);
    const bool same = found.recipe == expected.recipe && are_alike(found.network, expected.network);
    RC_ASSERT(same);
  }));
}

}  // namespace
}  // namespace snugnet::testing
