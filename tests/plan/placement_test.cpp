#include "plan/placement.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "base/text.hpp"
#include "cards/card_costs.hpp"
#include "formats/darknet/cfg.hpp"
#include "plan/memory_use.hpp"
#include "plan/packing.hpp"
#include "plan/planner.hpp"
#include "plan/skyline.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

bool is_sound(const std::vector<Lifespan>& lifespans, const Placement& placement) {
  const auto end = [&](size_t index) { return placement.offsets[index] + lifespans[index].bytes; };
  for (size_t a = 0; a < lifespans.size(); ++a) {
    if (placement.offsets[a] < 0 || end(a) > placement.height) return false;
    for (size_t b = 0; b < a; ++b) {
      const bool meet = lifespans[a].first <= lifespans[b].last && lifespans[b].first <= lifespans[a].last;
      if (meet && placement.offsets[a] < end(b) && placement.offsets[b] < end(a)) return false;
    }
  }
  return true;
}

double waste(Bytes height, Bytes live) { return static_cast<double>(height - live) / static_cast<double>(live); }

using Draws = std::vector<std::array<uint8_t, 3>>;

std::vector<Lifespan> lifespans_of(const Draws& draws) {
  std::vector<Lifespan> lifespans;
  lifespans.reserve(draws.size());
  for (const auto& [first, length, size] : draws) lifespans.push_back({first % 32, first % 32 + length % 16, size + 1});
  return lifespans;
}

RC_GTEST_PROP(Placement, NeverOverlapsAndRepeats, (const Draws& draws)) {
  const std::vector<Lifespan> lifespans = lifespans_of(draws);
  const Placement placement = place(lifespans);
  RC_ASSERT(is_sound(lifespans, placement));
  RC_ASSERT(placement.height >= find_peak(lifespans).bytes);
  RC_ASSERT(place(lifespans).offsets == placement.offsets);
}

RC_GTEST_PROP(Placement, LowestFirstTakesTheFirstOfThoseThatCanLieLowest, (const Draws& draws)) {
  const std::vector<Lifespan> lifespans = lifespans_of(draws);
  std::vector<int> waiting(lifespans.size());
  std::iota(waiting.rbegin(), waiting.rend(), 0);
  const Placement placement = lowest_first(lifespans, waiting);
  std::array<Bytes, 48> tops = {};
  const auto under = [&](int index) {
    return std::span(tops).first(lifespans[index].last + 1).subspan(lifespans[index].first);
  };
  const auto rests_on = [&](int index) { return std::ranges::max(under(index)); };
  while (!waiting.empty()) {
    const auto next = std::ranges::min_element(waiting, {}, rests_on);
    RC_ASSERT(placement.offsets[*next] == rests_on(*next));
    std::ranges::fill(under(*next), rests_on(*next) + lifespans[*next].bytes);
    waiting.erase(next);
  }
}

/// Stacking in the order of offsets makes any placement again, or a lower one. So some order gives the lowest.
RC_GTEST_PROP(Placement, BacktrackingReachesTheLowestOfAFewLifespansAndNoLess, (Draws draws)) {
  draws.resize(std::min<size_t>(draws.size(), 6));
  for (auto& draw : draws) draw[0] %= 16;
  const std::vector<Lifespan> lifespans = lifespans_of(draws);
  std::vector<int> order(lifespans.size());
  std::iota(order.begin(), order.end(), 0);
  Bytes lowest = INT64_MAX;
  do {
    lowest = std::min(lowest, lowest_first(lifespans, order).height);
  } while (std::ranges::next_permutation(order).found);
  int64_t effort = 10'000'000;
  const std::optional<Placement> packed = pack_within(lifespans, lowest, effort);
  RC_ASSERT(packed.has_value());
  RC_ASSERT(packed->height == lowest && is_sound(lifespans, *packed));
  RC_ASSERT(draws.empty() || !pack_within(lifespans, lowest - 1, effort).has_value());
}

TEST(Placement, ReusesMemoryAfterItsLastUse) {
  const std::vector<Lifespan> chain = {{0, 1, 100}, {1, 2, 60}, {2, 3, 100}, {3, 4, 60}};
  EXPECT_EQ(place(chain).height, 160);
}

TEST(Placement, WastesUnderTwoPercentOnStockModels) {
  SKIP_WITHOUT_SHARED("cfg/alexeyab");
  AbsentCard card(find_card("h100"));
  for (const std::string name : {"yolov3", "yolov4", "yolov7"}) {
    const std::vector<Override> overrides = {{"batch", "8"}, {"subdivisions", "1"}, {"random", "0"}};
    const Model model =
        read_darknet_cfg(shared_folder() / "cfg/alexeyab" / (name + ".cfg"), overrides, [](const std::string&) {});
    const Plan plan = make_plan(training_step(model, card.target(DataType::bf16)), card);
    const double lost = waste(plan.arena_bytes, memory_use(plan).live_bytes);
    std::printf("%s: %.3f %% over the peak\n", name.c_str(), 100 * lost);
    EXPECT_LT(lost, 0.02) << name;
  }
}

TEST(Placement, IsWithinFivePercentOnMiniMallocsHardProblems) {
  SKIP_WITHOUT_SHARED("data/minimalloc");
  for (char letter = 'A'; letter <= 'K'; ++letter) {
    const std::string text =
        read_text_file(shared_folder() / "data/minimalloc" / (letter + std::string(".1048576.csv")), "problem");
    std::vector<Lifespan> lifespans;
    for (const std::string_view line : split_lines(std::string_view(text).substr(text.find('\n') + 1))) {
      const auto fields = split(line, ",");
      const auto number = [&](int field) { return static_cast<int>(parse_integer(fields.at(field)).value()); };
      lifespans.push_back({number(1), number(2) - 1, number(3)});
    }
    const Placement placement = place(lifespans);
    std::printf("%c: %.1f %% over the capacity\n", letter, 100 * waste(placement.height, mebibyte));
    EXPECT_TRUE(is_sound(lifespans, placement)) << letter;
    EXPECT_LT(waste(placement.height, mebibyte), 0.05) << letter;
  }
}

}  // namespace
}  // namespace snugnet::testing
