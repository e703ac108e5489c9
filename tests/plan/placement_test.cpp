#include "plan/placement.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/text.hpp"
#include "cards/card_costs.hpp"
#include "formats/darknet/cfg.hpp"
#include "plan/memory_use.hpp"
#include "plan/planner.hpp"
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

RC_GTEST_PROP(Placement, NeverOverlapsAndRepeats, (const std::vector<std::array<uint8_t, 3>>& draws)) {
  std::vector<Lifespan> lifespans;
  lifespans.reserve(draws.size());
  for (const auto& [first, length, size] : draws) lifespans.push_back({first % 32, first % 32 + length % 16, size + 1});
  const Placement placement = place(lifespans);
  RC_ASSERT(is_sound(lifespans, placement));
  RC_ASSERT(placement.height >= find_peak(lifespans).bytes);
  RC_ASSERT(place(lifespans).offsets == placement.offsets);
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

TEST(Placement, IsSoundOnMiniMallocsHardProblems) {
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
  }
}

}  // namespace
}  // namespace snugnet::testing
