// The loops round the formulas that all backends share.

#include <cub/block/block_reduce.cuh>

#include "backend/cuda/launch.cuh"
#include "kernels/formulas.hpp"

namespace snugnet::cuda {
namespace {

template <class Kind, class T>
__global__ void gather(int64_t count, const SNUGNET_GRID_CONSTANT Formula<Kind, T> formula, Tensor<T> result) {
  for_each_index(count, [&](int64_t index) {
    const int64_t pixel = index / result.channels;
    const auto channel = static_cast<int>(index - pixel * result.channels);
    result[pixel][channel] = formula(pixel, channel);
  });
}

template <class Kind, class T>
__global__ void run_slots(int64_t count, const SNUGNET_GRID_CONSTANT Formula<Kind, T> formula) {
  for_each_index(count, [&](int64_t slot) { formula(slot); });
}

/// Valid in the block's first thread.
template <class Value>
__device__ __forceinline__ Value block_sum(Value own) {
  using Reduce = cub::BlockReduce<Value, block_threads>;
  __shared__ typename Reduce::TempStorage storage;
  return Reduce(storage).Sum(own);
}

/// A block for each slot.
template <class Kind, class T>
__global__ void sum_slots(const SNUGNET_GRID_CONSTANT Formula<Kind, T> formula) {
  const auto all = block_sum(formula.sums(blockIdx.x, threadIdx.x, block_threads));
  if (threadIdx.x == 0) formula.finish(blockIdx.x, all);
}

/// As Alone, for the threads of a warp.
struct Warp {
  static constexpr int size = warp_threads;
  int rank = threadIdx.x % size;

  template <class Value, class Combine>
  __device__ __forceinline__ Value reduce(Value own, const Combine& combine) const {
#pragma unroll
    for (int distance = 1; distance < size; distance *= 2) own = combine(own, __shfl_xor_sync(~0U, own, distance));
    return own;
  }
};

/// An image's softmax may have thousands of classes.
template <class Kind>
constexpr int threads_for_slot = std::is_same_v<Kind, kernel::ClassLoss> ? Warp::size : 1;

template <class Kind, class T>
__global__ void sum_losses(int64_t count, const SNUGNET_GRID_CONSTANT Formula<Kind, T> formula, float* partials) {
  float sum = 0;
  for_each_index(count * threads_for_slot<Kind>, [&](int64_t index) {
    if constexpr (threads_for_slot<Kind> == 1) {
      sum += formula(index);
    } else {
      sum += formula(index / Warp::size, Warp{});
    }
  });
  sum = block_sum(sum);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

__global__ void add_partials(int count, const float* partials, float share, float* loss) {
  float sum = 0;
  for_each_index(count, [&](int64_t index) { sum += partials[index]; });
  sum = block_sum(sum);
  if (threadIdx.x == 0) *loss += share * sum;
}

template <class T>
__global__ void decode_sides(const SNUGNET_GRID_CONSTANT AlignedLoss<T> loss) {
  for_each_index(loss.sides(), [&](int64_t side) { loss.decode(side); });
}

template <class T>
__global__ void claim_cells(const SNUGNET_GRID_CONSTANT AlignedLoss<T> loss) {
  for_each_index(loss.target_places() * Warp::size, [&](int64_t index) { loss.claim(index / Warp::size, Warp{}); });
}

template <class T>
__global__ void weigh_cells(const SNUGNET_GRID_CONSTANT AlignedLoss<T> loss) {
  for_each_index(loss.target_places() * Warp::size, [&](int64_t index) { loss.weigh(index / Warp::size, Warp{}); });
}

template <class T>
__global__ void differentiate_sides(const SNUGNET_GRID_CONSTANT AlignedLoss<T> loss, const LossScale* loss_scale,
                                    float* partials) {
  const float scale = loss_scale != nullptr ? loss_scale->scale : 1;
  float sum = 0;
  for_each_index(loss.sides(), [&](int64_t side) { sum += loss.differentiate(side, scale); });
  sum = block_sum(sum);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

template <class T, class Kind>
void launch_as(const Kind& call, const Frame& frame) {
  const Formula<Kind, T> formula(call, frame.at);
  if constexpr (kernel::Gathered<Kind>) {
    const int64_t count = call.result().elements();
    start(gather<Kind, T>, tile_indices(count, frame.chip.multiprocessors), frame, count, formula,
          frame.at.tensor<T>(call.result()));
  } else if constexpr (std::is_base_of_v<kernel::Loss, Kind>) {
    const Tiling tiling = tile_indices(call.slots() * threads_for_slot<Kind>, frame.chip.multiprocessors);
    auto* partials = reinterpret_cast<float*>(frame.workspace);
    launch(kernel::Clear{call.dx}, frame);
    start(sum_losses<Kind, T>, tiling, frame, call.slots(), formula, partials);
    start(add_partials, {1, block_threads}, frame, tiling.grid.x, partials, call.share, frame.at.of<float>(call.loss));
  } else if constexpr (requires { typename Formula<Kind, T>::Sums; }) {
    start(sum_slots<Kind, T>, {static_cast<unsigned>(call.slots()), block_threads}, frame, formula);
  } else {
    start(run_slots<Kind, T>, tile_indices(call.slots(), frame.chip.multiprocessors), frame, call.slots(), formula);
  }
}

template <class Kind>
void launch_kind(const Kind& call, DataType precision, const Frame& frame) {
  if constexpr (kernel::HasFormula<Kind>) {
    with_element(precision, [&]<class T>(T) { launch_as<T>(call, frame); });
  } else {
    ensure(false, "the kernel has a formula");
  }
}

}  // namespace

Bytes loss_workspace_bytes(int64_t slots, int multiprocessors) {
  return tile_indices(slots * Warp::size, multiprocessors).grid.x * sizeof(float);
}

void launch(const kernel::AnchorFreeLoss& call, const Frame& frame) {
  auto* sums = reinterpret_cast<kernel::AnchorFreeLoss::Sums*>(frame.workspace);
  float* partials = sums->partial_losses;
  with_element(call.x.classes.front().type, [&]<class T>(T) {
    const AlignedLoss<T> loss = frame.at.aligned_loss<T>(call, sums);
    const Tiling by_target = tile_indices(loss.target_places() * Warp::size, frame.chip.multiprocessors);
    Tiling by_side = tile_indices(loss.sides(), frame.chip.multiprocessors);
    by_side.grid.x = std::min<unsigned>(by_side.grid.x, kernel::AnchorFreeLoss::most_partial_losses);
    start(decode_sides<T>, by_side, frame, loss);
    start(claim_cells<T>, by_target, frame, loss);
    start(weigh_cells<T>, by_target, frame, loss);
    if (!call.differentiates()) return;
    start(differentiate_sides<T>, by_side, frame, loss, frame.at.of<LossScale>(call.loss_scale), partials);
    start(add_partials, {1, block_threads}, frame, by_side.grid.x, partials, call.share, frame.at.of<float>(call.loss));
  });
}

void launch_formula(const Kernel& kernel, const Frame& frame) {
  DataType precision = DataType::fp32;
  for_each_operand(kernel, [&](const View& view, Access) { precision = is_half(view.type) ? view.type : precision; });
  std::visit([&](const auto& call) { launch_kind(call, precision, frame); }, kernel);
}

}  // namespace snugnet::cuda
