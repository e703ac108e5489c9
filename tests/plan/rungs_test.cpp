#include "job/rungs.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <utility>

#include "maths/random.hpp"

namespace snugnet {
namespace {

constexpr Rungs rungs = {.fixed = 1000, .floor = 1500, .untiled_floor = 4000, .fastest = 20000, .calls = 1000};

TEST(Rungs, NeverGiveALargerBudgetASlowerPlanThoughSomeSearchesGoWrong) {
  const auto seconds_of = [](Bytes rung) {
    const bool is_unlucky = Random(rung, Draw::plan_search).below(12) == 0;
    return (is_unlucky ? 1.2e6 : 1e6) / static_cast<double>(rung);
  };
  double last = HUGE_VAL;
  for (Bytes budget = rungs.floor; budget <= rungs.fastest; ++budget) {
    const Bytes rung = rungs.best_for(budget, seconds_of);
    ASSERT_LE(rung, budget);
    ASSERT_LE(seconds_of(rung), std::exchange(last, seconds_of(rung))) << budget;
  }
}

TEST(Rungs, FindASuddenGainBetweenThem) {
  for (const Bytes cliff : {5000, 7777, 12345}) {
    const auto seconds_of = [=](Bytes rung) { return rung < cliff ? 2.0 : 1.0; };
    EXPECT_GE(rungs.best_for(cliff + cliff / 1000, seconds_of), cliff);
  }
}

}  // namespace
}  // namespace snugnet
