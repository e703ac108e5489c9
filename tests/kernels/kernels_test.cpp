#include <cmath>
#include <cstdio>
#include <set>

#include "kernels/rig.hpp"
#include "maths/dropout.hpp"
#include "support/devices.hpp"

namespace snugnet::testing {
namespace {

class Kernels : public OnEachDevice {
 protected:
  /// A target would not ask for the dense fused kernels without tensor cores for the precision.
  static void check_every_case(Backend& backend, DataType precision) {
    const kernel::ConvolutionProblem narrow = {
        kernel::Direction::forward, {}, 1, false, precision, 8, {16, 256, 256}, {16, 256, 256}};
    const auto fuses = backend.target(precision).fuses;
    const bool fuses_dense = GetParam() == "cpu" || !fuses || fuses(narrow);
    if (!fuses_dense) std::puts("Skipping the dense fused convolutions: no tensor cores for this precision.");
    for (const KernelCase& test_case : kernel_cases()) {
      if (test_case.needs_tensor_cores && !fuses_dense) continue;
      SCOPED_TRACE(test_case.name);
      Rig rig(precision);
      EXPECT_NO_THROW(rig.check(backend, test_case.build(rig)));
    }
  }
};
RUN_ON_EACH_DEVICE(Kernels);

TEST_P(Kernels, MatchTheReferenceInFp32) { check_every_case(backend(), DataType::fp32); }

TEST_P(Kernels, MatchTheReferenceInBf16) {
  if (!has(DataType::bf16)) GTEST_SKIP() << "this card has no bf16";
  check_every_case(*open_backend(GetParam(), {}), DataType::bf16);
}

TEST_P(Kernels, MatchTheReferenceInFp16) { check_every_case(*open_backend(GetParam(), {}), DataType::fp16); }

TEST_P(Kernels, MatchTheReferenceOnTheFallback) {
  if (GetParam() == "cpu") GTEST_SKIP() << "the CPU needs no fallback";
  const std::unique_ptr<Backend> forced = open_backend(GetParam(), {.force_fallback = true});
  for (const DataType precision : {DataType::fp32, DataType::bf16, DataType::fp16}) {
    for (const KernelCase& test_case : kernel_cases()) {
      if (!has(precision) || !test_case.name.starts_with("convolve")) continue;
      SCOPED_TRACE(test_case.name);
      Rig rig(precision);
      const Kernel kernel = test_case.build(rig);
      ASSERT_TRUE(forced->engines(kernel).front().fallback);
      rig.check(*forced, kernel);
    }
  }
}

TEST(KernelCases, CoverEveryKernel) {
  std::set<size_t> kinds;
  for (const KernelCase& test_case : kernel_cases()) {
    Rig rig(DataType::fp32);
    kinds.insert(test_case.build(rig).index());
    for (const Kernel& earlier : rig.earlier()) kinds.insert(earlier.index());
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Kernel>);
}

TEST(HalfFloats, EveryValueSurvivesARoundTripAndTiesGoToEven) {
  for (const DataType type : {DataType::bf16, DataType::fp16}) {
    const auto value_of = [&](uint16_t bits) {
      float value = 0;
      widen(&bits, type, &value, 1);
      return value;
    };
    const auto bits_of = [&](float value) {
      uint16_t bits = 0;
      narrow(&value, type, &bits, 1);
      return bits;
    };
    for (uint16_t bits = 0; std::isfinite(value_of(bits + 1)); ++bits) {
      ASSERT_EQ(bits_of(-value_of(bits)), bits | 0x8000);
      ASSERT_EQ(bits_of(value_of(bits) + (value_of(bits + 1) - value_of(bits)) / 2), bits + bits % 2);
    }
    EXPECT_EQ(bits_of(1), type == DataType::bf16 ? 0x3F80 : 0x3C00);
    EXPECT_TRUE(std::isinf(value_of(bits_of(3.4e38F))));
    EXPECT_TRUE(std::isnan(value_of(bits_of(NAN))));
  }
}

TEST(DropoutMask, KeepsTheMeanAndDependsOnlyOnThePlaceInTheBatch) {
  constexpr int count = 20000;
  const DropoutMask mask({1, 5, 4}, 2, 1, 0.25F);
  const DropoutMask in_another_mini_batch({1, 5, 2}, 2, 3, 0.25F);
  const DropoutMask next_iteration({1, 6, 4}, 2, 1, 0.25F);
  double sum = 0;
  double agreements = 0;
  for (int element = 0; element < count; ++element) {
    sum += mask.factor(element);
    agreements += mask.factor(element) == next_iteration.factor(element) ? 1 : 0;
    ASSERT_EQ(mask.factor(element), in_another_mini_batch.factor(element));
  }
  EXPECT_NEAR(sum / count, 1, 0.02);
  EXPECT_NEAR(agreements / count, 0.75 * 0.75 + 0.25 * 0.25, 0.02);
}

TEST(LossScale, FollowsShrinkingGradientsWithoutOverflowAndBacksOffAfterOne) {
  LossScale scale;
  float gradient = 50000;
  for (int iteration = 0; iteration < 1000; ++iteration, gradient *= 0.99F) {
    scale.largest = gradient * scale.scale;
    ASSERT_GT(scale.largest, 256);
    ASSERT_LT(scale.largest, 65504 / 4);
    scale.adjust();
  }
  const float before = scale.scale;
  scale.largest = LossScale::magnitude(NAN);
  scale.adjust();
  EXPECT_EQ(scale.scale, before / 4);
  EXPECT_EQ(scale.skipped, 1);
  EXPECT_FALSE(scale.overflowed());
}

}  // namespace
}  // namespace snugnet::testing
