#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "graph/recipe.hpp"

namespace snugnet::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

TEST(Schedules, FollowDarknetsFormulas) {
  const Schedule steps = {.rate = 2, .burn_in = 10, .policy = Policy::steps, .drops = {{20, 0.1}, {30, 0.5}}};
  const Schedule restarts = {.rate = 3, .policy = Policy::warm_restarts, .least_rate = 1, .first_cycle = 10};
  const struct {
    Schedule schedule;
    int64_t iteration;
    double rate;
  } cases[] = {{{.rate = 2}, 7, 2},
               {steps, 5, 2.0 / 16},
               {steps, 10, 2},
               {steps, 19, 2},
               {steps, 20, 0.2},
               {steps, 30, 0.1},
               {{.rate = 2, .policy = Policy::step, .step = 10, .scale = 0.5}, 29, 0.5},
               {{.rate = 2, .policy = Policy::exponential, .gamma = 0.5}, 3, 0.25},
               {{.rate = 2, .iterations = 100, .burn_in = 10, .policy = Policy::polynomial, .power = 2}, 50, 0.5},
               {{.rate = 2, .iterations = 100, .policy = Policy::polynomial}, 101, 0},
               {{.rate = 2, .policy = Policy::sigmoid, .step = 10, .gamma = std::log(3)}, 11, 0.5},
               {restarts, 5, 2},
               {restarts, 10, 1},
               {restarts, 20, 2},
               {restarts, 30, 1},
               {{.rate = 3, .iterations = 40, .policy = Policy::warm_restarts, .least_rate = 1}, 20, 2}};
  for (const auto& each : cases) {
    EXPECT_NEAR(each.schedule.rate_at(each.iteration, 1), each.rate, 1e-12) << "case " << &each - cases;
  }
}

TEST(Schedules, ARandomRateIsAPowerOfAUniformDraw) {
  const Schedule schedule = {.rate = 2, .policy = Policy::random, .power = 3};
  double mean = 0;
  for (int iteration = 1; iteration <= 10000; ++iteration) mean += schedule.rate_at(iteration, 1) / 10000;
  EXPECT_NEAR(mean, 2.0 / 4, 0.02);
  EXPECT_EQ(schedule.rate_at(5, 1), schedule.rate_at(5, 1));
  EXPECT_NE(schedule.rate_at(5, 1), schedule.rate_at(5, 2));
}

TEST(TrainingSizes, SpanDarknetsRanges) {
  const Recipe recipe = {.multi_scale = {1.4F}};
  constexpr int64_t ranges[][3] = {{320, 256, 480}, {416, 320, 608}, {512, 384, 736}, {608, 480, 896}, {640, 480, 928}};
  for (const auto& [nominal, least, most] : ranges) {
    std::vector<Size> expected;
    for (int64_t side = least; side <= most; side += 32) expected.push_back({side, side});
    EXPECT_EQ(recipe.training_sizes({nominal, nominal}), expected) << nominal;
  }
  EXPECT_THAT(Recipe{}.training_sizes({50, 70}), ElementsAre(Size{50, 70}));
}

TEST(TrainingSizes, ChangeEveryTenIterationsAndAreLargestAtBothEnds) {
  const Recipe recipe = {.schedule = {.iterations = 1000}, .multi_scale = {1.4F}};
  std::vector<Size> sizes;
  for (int iteration = 1; iteration <= 1000; ++iteration)
    sizes.push_back(recipe.training_size({416, 416}, iteration, 1));
  for (size_t index = 0; index < sizes.size(); ++index) ASSERT_EQ(sizes[index], sizes[index / 10 * 10]);
  EXPECT_EQ(sizes.front(), (Size{608, 608}));
  EXPECT_THAT(std::vector(sizes.begin() + 910, sizes.end()), Each(Size{608, 608}));
  EXPECT_GE(std::set(sizes.begin(), sizes.end()).size(), 8);
}

TEST(TrainingSizes, HoldEverySizeThatIsDrawn) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    const auto pick = [](int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); };
    const int unit = *rc::gen::element(1, 32);
    const Size nominal = {int64_t{pick(1, 1280 / unit)} * unit, int64_t{pick(1, 1280 / unit)} * unit};
    const Recipe recipe = {.schedule = {.iterations = 20000},
                           .multi_scale = {static_cast<float>(pick(11, 40)) / 10, *rc::gen::element(8, 32, 64)}};
    const std::vector<Size> sizes = recipe.training_sizes(nominal);
    for (int iteration = 1; iteration <= 20000; iteration += 10) {
      RC_ASSERT(std::ranges::binary_search(sizes, recipe.training_size(nominal, iteration, seed)));
    }
  }));
}

}  // namespace
}  // namespace snugnet::testing
