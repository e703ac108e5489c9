// Tiles give a budget below the untiled floor a valid plan. tests/kernels/tiles_test.cpp checks what they compute.

#include "plan/tiled/tiled_planner.hpp"

#include <gmock/gmock.h>

#include "maths/random.hpp"
#include "plan/planner.hpp"
#include "plan/validator.hpp"
#include "step/tiles/regions.hpp"
#include "support/networks.hpp"
#include "support/random_network.hpp"
#include "support/toy_costs.hpp"

namespace snugnet::testing {
namespace {

Step large_step(uint64_t seed) {
  const Network network = with_input_size(random_network(seed, 12, false), {64, 32});
  return training_step({network, {.mini_batch = 1 + static_cast<int64_t>(seed % 5), .max_boxes = 2}},
                       {static_cast<DataType>(seed % 3), 4});
}

TEST(Regions, CoverATensorAndLieWithinThoseOfALesserDepth) {
  for (const auto& [images, rows] : {std::pair(1, 13), {3, 7}, {6, 1}, {8, 16}}) {
    for (int depth = 1; depth < 9; ++depth) {
      const auto start_of = [rows = rows](const Region& region) {
        return region.images.first * rows + region.rows.first;
      };
      std::set<int64_t> starts;
      int64_t covered = 0;
      for (const Region& region : regions_of(images, rows, depth)) {
        ASSERT_EQ(*starts.insert(start_of(region)).first, covered);
        covered += region.images.length() * region.rows.length();
      }
      EXPECT_EQ(covered, images * rows);
      for (const Region& coarser : regions_of(images, rows, depth - 1)) EXPECT_TRUE(starts.contains(start_of(coarser)));
    }
  }
}

TEST(TiledPlanner, EveryBudgetFromItsFloorUpGivesAValidPlanWithinItAndTheHosts) {
  int lower_floors = 0;
  int raised_by_the_host = 0;
  for (uint64_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    ToyCosts costs(seed % 2 == 0 ? 4e7 : 2e8);
    const Step step = large_step(seed);
    const Bytes untiled = Planner(step, costs, {gibibyte}).floor().arena_bytes;
    const PlannerRules rules = {seed % 3 == 0 ? untiled : gibibyte};
    TiledPlanner planner(step, costs, rules);
    const TiledPlanner::Floor floor = planner.floor();
    lower_floors += floor.arena_bytes < untiled / 2 ? 1 : 0;
    raised_by_the_host += floor.arena_bytes > floor.least_arena_bytes ? 1 : 0;
    for (const Bytes budget : {floor.arena_bytes, floor.arena_bytes + Random(seed, Draw::plan_search).below(untiled)}) {
      const Plan plan = planner.plan(budget).value();
      EXPECT_EQ(find_fault(plan), std::nullopt);
      EXPECT_LE(plan.arena_bytes, budget);
      EXPECT_LE(plan.host_arena_bytes, rules.host_bytes);
    }
  }
  EXPECT_GT(lower_floors, 8);
  EXPECT_GT(raised_by_the_host, 2);
}

TEST(Halos, ThatAreNeverFilledFailTheValidator) {
  ToyCosts costs(4e7);
  const Network network = network_of({3, 64, 8}, {{normalised_convolution(4, 3, Activation::mish)}, {{Output{}}}});
  const Step step = training_step({network, {.mini_batch = 1}}, {});
  Plan plan = TiledPlanner(step, costs, {gibibyte}).plan(0).value();
  std::vector<Call>& calls = plan.step.routines[static_cast<size_t>(step.training.front().learn)].calls;
  const auto fills_halo = [](const Call& call) {
    const auto* copy = std::get_if<kernel::Sum>(&call.kernel);
    return copy != nullptr && copy->y.offset > 0;
  };
  ASSERT_GT(std::erase_if(calls, fills_halo), 0);
  EXPECT_THAT(find_fault(plan), ::testing::Optional(::testing::HasSubstr("that is unwritten")));
}

}  // namespace
}  // namespace snugnet::testing
