#include <cub/block/block_reduce.cuh>

#include "backend/cuda/launch.cuh"

namespace snugnet::cuda {
namespace {

template <class T>
__global__ void accumulate(int64_t count, const T* gradient, float* total, LossScale* loss_scale) {
  float largest = 0;
  for_each_index(count, [&](int64_t index) {
    const float value = gradient[index];
    total[index] += value;
    largest = greater(largest, LossScale::magnitude(value));
  });
  if (loss_scale == nullptr) return;

  using Reduce = cub::BlockReduce<float, block_threads>;
  __shared__ typename Reduce::TempStorage storage;
  largest = Reduce(storage).Reduce(largest, [](float a, float b) { return greater(a, b); });
  // Floats that are not negative are in the same order as their bits.
  if (threadIdx.x == 0) atomicMax(reinterpret_cast<int*>(&loss_scale->largest), __float_as_int(largest));
}

template <class T>
__global__ void update(int64_t count, int64_t decaying, SgdRule rule, const StepScalars* scalars,
                       const LossScale* loss_scale, float* values, float* velocities, float* gradient, T* working) {
  const float rate = scalars->learning_rate;
  const LossScale scale = loss_scale != nullptr ? *loss_scale : LossScale{};
  for_each_index(count, [&](int64_t index) {
    float value = values[index];
    float velocity = velocities[index];
    if (gradient != nullptr) {
      velocity += gradient[index] / scale.scale;
      gradient[index] = 0;
      if (scale.overflowed()) return;
    }
    rule.apply(value, velocity, rate, index < decaying);
    values[index] = value;
    velocities[index] = velocity;
    if (working != nullptr && index < decaying) working[index] = value;
  });
}

__global__ void adjust_loss_scale(LossScale* loss_scale) { loss_scale->adjust(); }

}  // namespace

void launch(const kernel::Accumulate& call, const Frame& frame) {
  const int64_t count = call.total.elements();
  with_element(call.gradient.type, [&]<class T>(T) {
    start(accumulate<T>, tile_indices(count, frame.multiprocessors), frame, count, frame.at.of<T>(call.gradient),
          frame.at.of<float>(call.total), frame.at.of<LossScale>(call.loss_scale));
  });
}

void launch(const kernel::SgdStep& call, const Frame& frame) {
  const Addresses& at = frame.at;
  const int64_t count = call.values.elements();
  with_element(call.working.type, [&]<class T>(T) {
    start(update<T>, tile_indices(count, frame.multiprocessors), frame, count, call.decaying, call.rule,
          at.of<StepScalars>(call.scalars), at.of<LossScale>(call.loss_scale), at.of<float>(call.values),
          at.of<float>(call.velocity), at.of<float>(call.gradient), at.of<T>(call.working));
  });
}

void launch(const kernel::AdjustLossScale& call, const Frame& frame) {
  start(adjust_loss_scale, {1, 1}, frame, frame.at.of<LossScale>(call.loss_scale));
}

int compiled_capability() {
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, adjust_loss_scale), "loading the kernels");
  return attributes.ptxVersion;
}

}  // namespace snugnet::cuda
