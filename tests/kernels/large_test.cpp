// A convolution of more than 2^31 elements, which the reference would take hours over.

#include <fmt/core.h>

#include <cmath>

#include "maths/random.hpp"
#include "plan/planner.hpp"
#include "runtime/executor.hpp"
#include "support/devices.hpp"

namespace snugnet::testing {
namespace {

using kernel::Direction;

class LargeConvolution : public OnEachDevice {
 protected:
  enum class Split : uint8_t { by_image, by_planner, not_at_all };

  static constexpr int64_t images = 34;
  static constexpr int64_t groups = 8;
  static constexpr Shape shape = {64, 1024, 1024};
  static constexpr int64_t sampled_pixels = 2048;
  static_assert(images * shape.channels * shape.height * shape.width > INT32_MAX);

  /// The weights' gradient, or the first, middle and last pixels of each image of the result.
  std::vector<float> result_of(Direction direction, Split split) {
    Step step = {backend().target(DataType::fp16)};
    const Buffer lasting = {Role::activation, Lifetime::run};
    const kernel::Convolve whole = {direction,
                                    {{3, 3}, {1, 1}, {1, 1, 1, 1}, {1, 1}},
                                    groups,
                                    step.add_tensor(lasting, DataType::fp16, images, shape),
                                    step.add_tensor(lasting, DataType::fp16, 64, {shape.channels / groups, 3, 3}),
                                    step.add_tensor(lasting, DataType::fp16, images, shape)};
    const View total = step.add_vector(lasting, DataType::fp32, whole.weights.elements());
    Routine routine = {"convolve"};
    for (int64_t slices = split == Split::by_image ? images : 1, slice = 0; slice < slices; ++slice) {
      routine.calls.push_back({*slice_of(whole, slice, slices)});
      if (direction == Direction::weight_gradient) routine.calls.push_back({kernel::Accumulate{whole.weights, total}});
    }
    step.add_routine(routine);
    Executor executor(backend(), planned(std::move(step), split));

    for (int64_t image = 0; image < images; ++image) {
      executor.upload(whole.x.some_images(image, 1), &noise_[101 * image]);
      executor.upload(whole.y.some_images(image, 1), &noise_[103 * image + 7]);
    }
    executor.upload(whole.weights, noise_.data());
    executor.write(total, std::vector<float>(total.elements()));
    executor.run(RoutineId{0});
    if (direction == Direction::weight_gradient) return executor.read(total);

    const View& result = direction == Direction::forward ? whole.y : whole.x;
    const int64_t area = shape.height * shape.width;
    const View pixels = result.reshaped(images * area, {shape.channels, 1, 1});
    std::vector<float> samples;
    for (int64_t image = 0; image < images; ++image) {
      for (const int64_t first : {int64_t{0}, area / 2, area - sampled_pixels}) {
        const std::vector<float> values = executor.read(pixels.some_images(image * area + first, sampled_pixels));
        samples.insert(samples.end(), values.begin(), values.end());
      }
    }
    return samples;
  }

  Plan planned(Step step, Split split) {
    const size_t calls = step.routines.front().calls.size();
    // It finds no slice that is better off than the whole, and so leaves the call as it is.
    struct Unslicing : Costs {
      explicit Unslicing(Costs& costs) : inner(costs) {}
      Speeds speeds(DataType precision) const override { return inner.speeds(precision); }
      std::vector<Engine> engines(const Kernel& kernel) override {
        std::vector<Engine> engines = inner.engines(kernel);
        engines.front().fallback = true;
        return engines;
      }
      Costs& inner;
    } unslicing(backend());
    Plan plan = make_plan(std::move(step), split == Split::not_at_all ? static_cast<Costs&>(unslicing) : backend());
    const std::vector<Call>& found = plan.step.routines.front().calls;
    const bool sliced = split == Split::by_planner && !backend().engines(found.front().kernel).front().fallback;
    EXPECT_EQ(found.size(), sliced ? 2 * calls : calls);
    return plan;
  }

  /// A block whose length is a prime, over and over: enough for an image, from a start of its own for each. With
  /// three values fp32 sums are exact. Other sums over millions of pixels lose up to 0.5 % on tensor cores, which
  /// would hide a small fault.
  void make_noise() {
    Random random(1, Draw::weights);
    std::vector<float> block(1'000'003);
    for (float& value : block) value = static_cast<float>(random.below(3) - 1) / 16;
    noise_.resize(68 * block.size());
    narrow(block.data(), DataType::fp16, noise_.data(), std::ssize(block));
    for (size_t at = block.size(); at < noise_.size(); at += block.size())
      std::copy_n(noise_.data(), block.size(), &noise_[at]);
  }

 private:
  std::vector<uint16_t> noise_;
};
INSTANTIATE_TEST_SUITE_P(, LargeConvolution, ::testing::Values("cuda"),
                         [](const auto& device) { return device.param; });

double relative_distance(const std::vector<float>& found, const std::vector<float>& expected) {
  double error = 0;
  double size = 0;
  const float* other = found.data();
  for (const double value : expected) {
    const double difference = *other++ - value;
    error += difference * difference;
    size += value * value;
  }
  return std::sqrt(error / size);
}

TEST_P(LargeConvolution, MatchesItsImagesOneByOneWhetherSlicedOrWhole) {
  if (backend().capacity_bytes() < 14 * gibibyte) GTEST_SKIP() << "needs 14 GiB on the card";
  make_noise();
  for (const Direction direction : {Direction::forward, Direction::input_gradient, Direction::weight_gradient}) {
    const std::vector<float> expected = result_of(direction, Split::by_image);
    const double sliced = relative_distance(result_of(direction, Split::by_planner), expected);
    const double whole = relative_distance(result_of(direction, Split::not_at_all), expected);
    fmt::print("direction {}: sliced differs by {:.1e}, whole by {:.1e}\n", static_cast<int>(direction), sliced, whole);
    EXPECT_LT(sliced, 1e-3);  // two roundings to fp16
    EXPECT_LT(whole, 1e-3);
  }
}

}  // namespace
}  // namespace snugnet::testing
