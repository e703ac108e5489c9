#include <algorithm>

#include "backend/cpu/kernels.hpp"
#include "kernels/formulas/updates.hpp"

namespace snugnet::cpu {

void run(const kernel::Accumulate& call, const Frame& frame) {
  const float* gradient = frame.at.of<float>(call.gradient);
  auto* total = frame.at.of<float>(call.total);
  const int64_t count = call.total.elements();
  const int64_t parts = call.shares();
  float largest = 0;
#pragma omp parallel for reduction(max : largest)
  for (int64_t index = 0; index < count; ++index) {
    float sum = gradient[index];
    for (int64_t share = 1; share < parts; ++share) sum += gradient[share * count + index];
    total[index] += sum;
    largest = greater(largest, LossScale::magnitude(sum));
  }
  if (auto* scale = frame.at.of<LossScale>(call.loss_scale)) scale->largest = greater(scale->largest, largest);
}

void run(const kernel::SgdStep& call, const Frame& frame) {
  auto* velocity = frame.at.of<float>(call.velocity);
  const int64_t count = call.velocity.elements();
  if (const auto* scale = frame.at.of<LossScale>(call.loss_scale)) {
    auto* gradient = frame.at.of<float>(call.gradient);
    for (int64_t index = 0; index < count && !scale->overflowed(); ++index)
      velocity[index] += gradient[index] / scale->scale;
    std::fill_n(gradient, count, 0);
    if (scale->overflowed()) return;
  }

  const float rate = frame.at.of<StepScalars>(call.scalars)->learning_rate;
  const MasterValues<float> master(call, frame.at);
#pragma omp parallel for
  for (int64_t index = 0; index < count; ++index) {
    float value = master.get(index);
    call.rule.apply(value, velocity[index], rate, index < call.decaying);
    master.set(index, value);
  }
}

void run(const kernel::AdjustLossScale& call, const Frame& frame) { frame.at.of<LossScale>(call.loss_scale)->adjust(); }

}  // namespace snugnet::cpu
