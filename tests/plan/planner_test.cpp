#include "plan/planner.hpp"

#include <gmock/gmock.h>

#include "maths/random.hpp"
#include "plan/memory_use.hpp"
#include "plan/validator.hpp"
#include "runtime/backend.hpp"
#include "support/networks.hpp"
#include "support/random_network.hpp"
#include "support/toy_costs.hpp"

namespace snugnet::testing {
namespace {

using ::testing::HasSubstr;

Model toy_model(uint64_t seed, int layers) { return {random_network(seed, layers), {.mini_batch = 8, .max_boxes = 2}}; }

TEST(Planner, EveryBudgetFromTheFloorUpGivesAValidPlanWithinIt) {
  for (uint64_t seed = 0; seed < 36; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed, Draw::generated_data);
    ToyCosts costs(seed % 3 == 0 ? 0 : 4e7);
    const PlannerRules rules = {seed % 3 == 1 ? 20 * kibibyte : gibibyte, random.coin()};
    const Target target = {static_cast<DataType>(random.below(3)), 4};
    Planner planner(training_step(toy_model(seed, 4 + static_cast<int>(random.below(20))), target), costs, rules);
    const Bytes floor = planner.floor().arena_bytes;
    const Bytes fastest = planner.fastest_arena_bytes();
    ASSERT_LE(floor, fastest);
    for (const Bytes budget : {floor, floor + random.below(fastest - floor + 1), fastest - 1, 2 * fastest}) {
      const Plan plan = planner.plan(budget);
      EXPECT_EQ(find_fault(plan), std::nullopt);
      EXPECT_LE(plan.arena_bytes, std::clamp(budget, floor, fastest));
      EXPECT_LE(plan.host_arena_bytes, budget >= fastest ? 0 : rules.host_bytes);
      for (const RoutineNotes& notes : plan.notes) EXPECT_GE(notes.seconds, notes.fastest_seconds * (1 - 1e-9));
    }
  }
}

TEST(Planner, GivesTheSamePlanWhateverItWasAskedBefore) {
  ToyCosts costs(4e7);
  const Step step = training_step(toy_model(5, 20), {});
  Planner used(step, costs, {gibibyte});
  const Bytes budget = (used.floor().arena_bytes + used.fastest_arena_bytes()) / 2;
  used.plan(0);
  EXPECT_EQ(used.plan(budget).offsets, Planner(step, costs, {gibibyte}).plan(budget).offsets);
}

/// The peak and the fates of every choice there is.
std::vector<std::pair<Bytes, Fates>> every_choice(const Problem& problem, Timeline& timeline) {
  std::vector<std::pair<Bytes, Fates>> choices;
  std::vector<size_t> digits(problem.movable.size());
  for (size_t carry = 0; carry < digits.size();) {
    Fates fates = problem.fastest_fates();
    for (size_t place = 0; place < digits.size(); ++place) {
      fates[problem.movable[place]] = problem.tensors[problem.movable[place]].options[digits[place]];
    }
    if (const Outcome outcome = timeline.play(fates, 0); outcome.possible()) choices.emplace_back(outcome.peak, fates);
    for (carry = 0; carry < digits.size() && ++digits[carry] == problem.tensors[problem.movable[carry]].options.size();
         ++carry) {
      digits[carry] = 0;
    }
  }
  return choices;
}

TEST(Search, ComesWithinTenPercentOfTheBestOnGraphsSmallEnoughToEnumerate) {
  int compared = 0;
  double worst = 1;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    ToyCosts costs(seed % 2 == 0 ? 0 : 4e7);
    const Step step = training_step(toy_model(seed, 1 + static_cast<int>(seed % 5)), {});
    const Problem problem(step, step.routines[static_cast<size_t>(step.training.front().learn)], costs, false);
    double count = 1;
    for (const int tensor : problem.movable) count *= static_cast<double>(problem.tensors[tensor].options.size());
    if (count > 40000) continue;

    Timeline timeline(problem);
    const auto choices = every_choice(problem, timeline);
    const Bytes lowest = std::ranges::min(choices).first;
    const Bytes highest = choices.front().first;
    for (const Bytes limit : {lowest, (3 * lowest + highest) / 4, (lowest + highest) / 2}) {
      double best = HUGE_VAL;
      for (const auto& [peak, fates] : choices) {
        if (peak <= limit) best = std::min(best, timeline.play(fates, limit).seconds);
      }
      const std::optional<Fates> found = Search(problem, gibibyte).fastest_within(limit);
      ASSERT_TRUE(found) << "seed " << seed << ", limit " << limit;
      worst = std::max(worst, timeline.play(*found, limit).seconds / best);
      ASSERT_LE(worst, 1.1) << "seed " << seed << ", limit " << limit;
      compared += lowest < highest ? 1 : 0;
    }
  }
  std::printf("%d budgets; at worst %.2f %% slower than the best\n", compared, 100 * (worst - 1));
  EXPECT_GE(compared, 30);
}

Network chain(int convolutions) {
  std::vector<Chain> layers(convolutions, {normalised_convolution(16, 3, Activation::leaky)});
  layers.push_back({{Convolution{6}, YoloHead{1, {{4, 4}}, {0}}}});
  return network_of({3, 16, 16}, layers);
}

TEST(Planner, RecomputationAloneBringsALongChainToAFraction) {
  ToyCosts costs(0);
  Planner planner(training_step({chain(36), {.mini_batch = 32}}, {}), costs, {});
  EXPECT_LT(planner.floor().arena_bytes, planner.fastest_arena_bytes() / 4);
}

TEST(Planner, AVeryLongChainHasFewMovesAndStillFitsInAFraction) {
  ToyCosts costs(0);
  const Step step = training_step({chain(1500), {.mini_batch = 32}}, {});
  const Problem problem(step, step.routines[static_cast<size_t>(step.training.front().learn)], costs, false);
  EXPECT_LT(5 * problem.cohorts.size(), problem.movable.size());
  Planner planner(step, costs, {});
  const Bytes budget = planner.fastest_arena_bytes() / 4;
  const Plan plan = planner.plan(budget);
  EXPECT_LE(plan.arena_bytes, budget);
  EXPECT_LT(plan.notes[static_cast<size_t>(step.training.front().learn)].slowdown(), 1.5);
}

TEST(Planner, FrozenLayersCostNeitherActivationsNorOptimiserState) {
  ToyCosts costs(0);
  const auto use_with = [&](int frozen_layers, int64_t until) {
    const Model model = {with_first_layers_frozen(chain(10), frozen_layers, until), {.mini_batch = 4}};
    return memory_use(make_plan(training_step(model, {}), costs)).by_role;
  };
  auto whole = use_with(0, never);
  auto frozen = use_with(9, never);
  EXPECT_LT(frozen[Role::activation], whole[Role::activation] / 4);
  EXPECT_LT(frozen[Role::optimiser], whole[Role::optimiser] / 4);
  EXPECT_EQ(use_with(9, 800), whole) << "a thaw is planned from the start";
}

TEST(Planner, MoreBoxesCostAnAnchorFreeHeadOnlyTheirPlacesInTheList) {
  constexpr int64_t mini_batch = 4;
  const auto cpu = open_backend("cpu", {});
  const auto bytes_with = [&](int64_t boxes) {
    const Model model = {anchor_free_detector({3, 32, 48}, 3), {.mini_batch = mini_batch, .max_boxes = boxes}};
    const Plan plan = make_plan(training_step(model, cpu->target(DataType::fp32)), *cpu);
    std::map<Role, Bytes> bytes;
    for (const Buffer& buffer : plan.step.buffers) bytes[buffer.role] += buffer.bytes;
    return std::pair(bytes, plan.arena_bytes);
  };
  auto [few, small_arena] = bytes_with(16);
  const auto [many, large_arena] = bytes_with(16 + 4096);
  constexpr Bytes longer_lists = mini_batch * 4096 * 20;
  EXPECT_GT(few[Role::workspace], 0);
  few[Role::input] += longer_lists;
  EXPECT_EQ(many, few);
  EXPECT_LE(large_arena, small_arena + longer_lists);
}

/// A plan at its floor, to be spoilt.
class Validator : public ::testing::Test {
 protected:
  Validator() : plan(Planner(training_step({chain(4), {.mini_batch = 2}}, {}), costs, {gibibyte}).plan(0)) {}

  std::vector<Call>& calls() { return plan.step.routines[static_cast<size_t>(plan.step.training.front().learn)].calls; }

  auto first(const std::function<bool(const Call&)>& suits) {
    const auto found = std::ranges::find_if(calls(), suits);
    ensure(found != calls().end(), "the plan has such a call");
    return found;
  }
  auto first_transfer(Timing timing, bool to_host) {
    return first([&](const Call& call) {
      return call.timing == timing && std::get<kernel::Copy>(call.kernel).to_host == to_host;
    });
  }
  kernel::Convolve& convolution() {
    return std::get<kernel::Convolve>(
        first([](const Call& call) { return std::holds_alternative<kernel::Convolve>(call.kernel); })->kernel);
  }
  Bytes& offset(const View& view) { return plan.offsets[index_of(view.buffer)]; }
  std::string fault() { return find_fault(plan).value_or("none"); }

  ToyCosts costs{4e7};
  Plan plan;
};

TEST_F(Validator, AcceptsTheUnspoiltPlan) { EXPECT_EQ(fault(), "none"); }

TEST_F(Validator, FindsLiveBuffersThatShareBytes) {
  offset(convolution().y) = offset(convolution().x);
  EXPECT_THAT(fault(), ::testing::AnyOf(HasSubstr("another has taken"), HasSubstr("outside the arena")));
  offset(convolution().y) = 0;
  EXPECT_THAT(fault(), HasSubstr("another has taken"));
}

TEST_F(Validator, FindsBuffersOutOfPlace) {
  offset(convolution().y) += 4;
  EXPECT_THAT(fault(), HasSubstr("not aligned"));
  offset(convolution().y) = plan.arena_bytes;
  EXPECT_THAT(fault(), HasSubstr("outside the arena"));
}

TEST_F(Validator, FindsAViewBeyondItsBuffer) {
  ++convolution().y.images;
  EXPECT_THAT(fault(), HasSubstr("reaches outside"));
}

TEST_F(Validator, FindsAReadOfWhatWasNeverWritten) {
  calls().erase(first([](const Call& call) { return std::holds_alternative<kernel::BatchNormFinish>(call.kernel); }));
  EXPECT_THAT(fault(), HasSubstr("unwritten"));
}

TEST_F(Validator, FindsAnArrivalThatIsNotAwaited) {
  calls().erase(first_transfer(Timing::finish, false));
  EXPECT_THAT(fault(), HasSubstr("races"));
}

TEST_F(Validator, FindsMemoryReusedWhileItIsStillLeaving) {
  const auto finish = first_transfer(Timing::finish, true);
  std::rotate(finish, finish + 1, first_transfer(Timing::start, false));
  EXPECT_THAT(fault(), HasSubstr("overwritten"));
}

}  // namespace
}  // namespace snugnet::testing
