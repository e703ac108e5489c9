#include <cub/block/block_reduce.cuh>

#include "backend/cuda/launch.cuh"
#include "kernels/formulas/updates.hpp"

namespace snugnet::cuda {
namespace {

/// Every thread of the block must call it.
__device__ __forceinline__ void show_largest(float largest, LossScale* loss_scale) {
  if (loss_scale == nullptr) return;
  using Reduce = cub::BlockReduce<float, block_threads>;
  __shared__ typename Reduce::TempStorage storage;
  largest = Reduce(storage).Reduce(largest, [](float a, float b) { return greater(a, b); });
  // Floats that are not negative are in the same order as their bits.
  if (threadIdx.x == 0) atomicMax(reinterpret_cast<int*>(&loss_scale->largest), __float_as_int(largest));
}

template <class T, int width>
__global__ void accumulate(int64_t packs, const Pack<T, width>* gradient, Pack<float, width>* total,
                           LossScale* loss_scale) {
  float largest = 0;
  for_each_index(packs, [&](int64_t pack) {
    const Pack<T, width> values = gradient[pack];
    const Pack<float, width> earlier = total[pack];
    total[pack] = Pack<float, width>::of([&](int index) {
      largest = greater(largest, LossScale::magnitude(values[index]));
      return earlier[index] + values[index];
    });
  });
  show_largest(largest, loss_scale);
}

constexpr int values_to_sum = 16;  // for each block

/// Adds up the shares of each value in a fixed order. The result replaces `total`, or `adds` to it.
template <class T>
__global__ void sum_shares(int64_t count, int shares, const float* partials, T* total, bool adds,
                           LossScale* loss_scale) {
  constexpr int rows = block_threads / values_to_sum;
  __shared__ float sums[rows][values_to_sum];
  await_earlier_kernels();
  const int row = threadIdx.x / values_to_sum, column = threadIdx.x % values_to_sum;
  const int64_t index = int64_t{blockIdx.x} * values_to_sum + column;
  float sum = 0;
#pragma unroll 8
  for (int share = index < count ? row : shares; share < shares; share += rows) sum += partials[share * count + index];
  sums[row][column] = sum;
  __syncthreads();
  const bool finishes = row == 0 && index < count;
  if (finishes) {
    for (int other = 1; other < rows; ++other) sum += sums[other][column];
    total[index] = (adds ? static_cast<float>(total[index]) : 0) + sum;
  }
  show_largest(finishes ? LossScale::magnitude(sum) : 0, loss_scale);
}

Tiling tile_sums(int64_t count) { return {static_cast<unsigned>(divide_up(count, values_to_sum)), block_threads}; }

template <class T>
__global__ void update(int64_t count, int64_t decaying, SgdRule rule, const StepScalars* scalars,
                       const LossScale* loss_scale, MasterValues<T> master, float* velocities, float* gradient) {
  const float rate = scalars->learning_rate;
  const LossScale scale = loss_scale != nullptr ? *loss_scale : LossScale{};
  for_each_index(count, [&](int64_t index) {
    float value = master.get(index);
    float velocity = velocities[index];
    if (gradient != nullptr) {
      velocity += gradient[index] / scale.scale;
      gradient[index] = 0;
      if (scale.overflowed()) return;
    }
    rule.apply(value, velocity, rate, index < decaying);
    master.set(index, value);
    velocities[index] = velocity;
  });
}

__global__ void adjust_loss_scale(LossScale* loss_scale) { loss_scale->adjust(); }

}  // namespace

void launch(const kernel::Accumulate& call, const Frame& frame) {
  const int64_t count = call.total.elements();
  auto* loss_scale = frame.at.of<LossScale>(call.loss_scale);
  if (call.shares() > 1) {
    return start_early(sum_shares<float>, tile_sums(count), frame, count, static_cast<int>(call.shares()),
                       frame.at.of<float>(call.gradient), frame.at.of<float>(call.total), true, loss_scale);
  }
  const bool aligned = count % 4 == 0 && (call.gradient.offset | call.total.offset) % widest_access == 0;
  with_element(call.gradient.type, [&]<class T>(T) {
    with_constant<1, 4>(aligned ? 4 : 1, [&](auto width) {
      start(accumulate<T, width.value>, tile_indices(count / width, frame.chip.multiprocessors), frame, count / width,
            frame.at.of<Pack<T, width.value>>(call.gradient), frame.at.of<Pack<float, width.value>>(call.total),
            loss_scale);
    });
  });
}

void add_weight_gradients(int shares, const float* partials, const View& gradient, const Frame& frame) {
  with_element(gradient.type, [&]<class T>(T) {
    start_early(sum_shares<T>, tile_sums(gradient.elements()), frame, gradient.elements(), shares, partials,
                frame.at.of<T>(gradient), false, nullptr);
  });
}

void launch(const kernel::SgdStep& call, const Frame& frame) {
  const Addresses& at = frame.at;
  const int64_t count = call.velocity.elements();
  with_element(call.working.type, [&]<class T>(T) {
    start(update<T>, tile_indices(count, frame.chip.multiprocessors), frame, count, call.decaying, call.rule,
          at.of<StepScalars>(call.scalars), at.of<LossScale>(call.loss_scale), MasterValues<T>(call, at),
          at.of<float>(call.velocity), at.of<float>(call.gradient));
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
