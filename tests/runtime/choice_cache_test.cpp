#include "runtime/choice_cache.hpp"

#include "support/files.hpp"

namespace snugnet::testing {
namespace {

TEST(ChoiceCache, KeepsWhatTwoRunsLearnAtOnce) {
  const ScratchFolder folder;
  const Path file = folder / "new/choices.tsv";
  ChoiceCache first(file);
  ChoiceCache second(file);
  first.remember("3x3, padded", 4);
  second.remember("1x1", -1);
  first.save();
  second.save();
  const ChoiceCache later(file);
  EXPECT_EQ(later.find("3x3, padded"), 4);
  EXPECT_EQ(later.find("1x1"), -1);
  EXPECT_EQ(later.find("5x5"), std::nullopt);
}

TEST(ChoiceCache, PassesOverDamagedLines) {
  const ScratchFolder folder;
  const ChoiceCache cache(folder.write("choices.tsv", "junk\na\tmany\n\t\nb\t2\nc\t"));
  EXPECT_EQ(cache.find("a"), std::nullopt);
  EXPECT_EQ(cache.find("b"), 2);
  EXPECT_EQ(cache.find("c"), std::nullopt);
}

TEST(ChoiceCache, WorksWhereItCannotSave) {
  const ScratchFolder folder;
  for (const Path& file : {Path(), folder.write("a file", "") / "choices.tsv", folder.path()}) {
    ChoiceCache cache(file);
    cache.remember("a", 1);
    cache.save();
    EXPECT_EQ(cache.find("a"), 1);
  }
}

}  // namespace
}  // namespace snugnet::testing
