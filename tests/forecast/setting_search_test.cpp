#include "job/setting_search.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace snugnet::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

TEST(Ladders, EveryDivisorOfTheBatchIsAStep) {
  std::vector<int64_t> subdivisions;
  for (const Setting& step : subdivisions_ladder({3, 8, {416, 416}})) {
    EXPECT_EQ(step.batch(), 24);
    subdivisions.push_back(step.subdivisions);
  }
  EXPECT_THAT(subdivisions, ElementsAre(24, 12, 8, 6, 4, 3, 2, 1));
}

TEST(Ladders, MoreSubdivisionsAreThoseThatTheRanksCanShare) {
  std::vector<int64_t> subdivisions;
  for (const Setting& step : more_subdivisions_ladder({6, 4}, 3)) subdivisions.push_back(step.subdivisions);
  EXPECT_THAT(subdivisions, ElementsAre(24, 12, 6));
  EXPECT_THAT(more_subdivisions_ladder({6, 4}, 5), ElementsAre());
}

TEST(Ladders, SizesKeepTheirShapeInStepsOf32) {
  const Setting own = {4, 2, {352, 640}};
  const Ladder ladder = size_ladder(own);
  EXPECT_THAT(ladder, Contains(own));
  EXPECT_THAT(ladder, Contains(Setting{4, 2, {704, 1280}}));
  EXPECT_EQ(ladder.front().size, (Size{32, 32}));
  EXPECT_TRUE(std::ranges::is_sorted(ladder));
}

TEST(Ladders, TheStepFoundFitsAndTheNextDoesNot) {
  EXPECT_TRUE(rc::check([](const std::vector<int>& draws) {
    const auto fitting = [&](size_t step) { return draws[step] % 2 == 0; };
    const Ladder all = mini_batch_ladder({});
    const auto ladder = std::span(all).first(draws.size());
    const Fits fits = [&](const Setting& setting) { return fitting(setting.mini_batch - 1); };
    for (const auto search : {highest_fitting, bisect_fitting}) {
      const std::optional<size_t> step = search(ladder, fits);
      const size_t next = step ? *step + 1 : 0;
      if (step) RC_ASSERT(fitting(*step));
      if (next < draws.size()) RC_ASSERT(!fitting(next));
    }
  }));
}

}  // namespace
}  // namespace snugnet::testing
