// In bf16 a weight is kept as two halves, and must lose nothing by that.

#include "maths/master_weights.hpp"

#include <bit>

#include "kernels/iteration.hpp"
#include "support/devices.hpp"

namespace snugnet::testing {
namespace {

TEST(SplitFloat, RestoresEveryNumberAndRoundsItToANearestBf16) {
  for (uint32_t high = 0; high < 0x10000; ++high) {
    for (const uint32_t low : {0x0000, 0x0001, 0x7FFF, 0x8000, 0x8001, 0xFFFF}) {
      const auto value = std::bit_cast<float>(high << 16U | low);
      const SplitFloat halves = SplitFloat::of(value);
      ASSERT_EQ(std::isnan(halves.rounded), std::isnan(value));
      if (std::isnan(value)) continue;
      ASSERT_EQ(std::bit_cast<uint32_t>(halves.joined()), std::bit_cast<uint32_t>(value));
      ASSERT_EQ(std::bit_cast<uint32_t>(halves.rounded), (high + low / 0x8000) << 16U);
    }
  }
}

class MasterWeights : public OnEachDevice {};
RUN_ON_EACH_DEVICE(MasterWeights);

TEST_P(MasterWeights, TakeTheSameStepsInBf16AsInFp32) {
  if (!has(DataType::bf16)) GTEST_SKIP() << "this card has no bf16";
  const Network network =
      network_of({8, 4, 4}, {{{convolution(8, 3)}}, {normalised_convolution(8, 1, Activation::relu)}, {{Output{}}}});
  Random random(1, Draw::weights);
  const Weights start = lively_weights(network, random);
  const TrainingState state = {.velocity = lively_weights(network, random).values};
  for (const Method method : {Method::sgd, Method::adamw}) {
    const auto updated = [&](DataType precision) {
      const Model model = {network, {.optimiser = {.method = method, .ema_decay = 0.9F}}};
      Executor executor(backend(), make_plan(training_step(model, backend().target(precision)), backend()));
      upload_weights(executor, start, state);
      StepScalars scalars = {.iteration = 1, .learning_rate = 1e-6F};
      scalars.towards_weights = scalars.towards_average = 0.25F;
      executor.upload(executor.step().scalars, &scalars);
      executor.run(executor.step().training.front().update);
      Weights weights = start;
      download_weights(executor, weights);
      return weights;
    };
    EXPECT_FALSE(updated(DataType::fp32) == start);
    EXPECT_TRUE(updated(DataType::bf16) == updated(DataType::fp32));
  }
}

}  // namespace
}  // namespace snugnet::testing
