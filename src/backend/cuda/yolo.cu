#include <cub/block/block_reduce.cuh>

#include "backend/cuda/launch.cuh"
#include "maths/yolo_loss.hpp"

namespace snugnet::cuda {
namespace {

/// Valid in the block's first thread.
__device__ __forceinline__ YoloSums block_total(const YoloSums& own) {
  using Reduce = cub::BlockReduce<YoloSums, block_threads>;
  __shared__ typename Reduce::TempStorage storage;
  return Reduce(storage).Sum(own);
}

template <class T>
__global__ void slot_losses(int64_t slots, const YoloGrid grid, const YoloLossRules rules, Pixels<T> x,
                            Pixels<TargetBox> targets, const LossScale* loss_scale, Pixels<T> dx, YoloSums* partials) {
  const float scale = loss_scale != nullptr ? loss_scale->scale : 1;
  YoloSums sums;
  for_each_index(slots, [&](int64_t index) {
    const Slot slot = grid.slot(index);
    const SlotLoss<T> loss(grid, rules, slot, x.data + grid.start(index, x.pitch), targets[slot.image], targets.pitch);
    sums = sums + loss.write_gradient(dx.data + grid.start(index, dx.pitch), scale);
  });
  sums = block_total(sums);
  if (threadIdx.x == 0) partials[blockIdx.x] = sums;
}

__global__ void finish_loss(int count, const YoloSums* partials, YoloLossRules rules, BoxCoding coding, float share,
                            YoloSums* carried, float* loss) {
  YoloSums sums;
  for_each_index(count, [&](int64_t index) { sums = sums + partials[index]; });
  sums = block_total(sums);
  if (threadIdx.x == 0) sums.report(rules, coding, share, carried, loss);
}

template <class T>
__global__ void decode(int64_t count, const YoloGrid grid, Pixels<T> x, Pixels<float> boxes) {
  const int64_t per_image = grid.slots_per_image() * grid.values_per_box();
  for_each_index(count, [&](int64_t element) {
    const int64_t index = element / grid.values_per_box();
    const auto value = static_cast<int>(element % grid.values_per_box());
    const Slot slot = grid.slot(index);
    boxes[slot.image][element % per_image] = grid.decoded(slot, x.data + grid.start(index, x.pitch), value);
  });
}

int64_t slots_of(const kernel::YoloLoss& call) { return call.x.images * call.grid.slots_per_image(); }

}  // namespace

Bytes workspace_bytes(const kernel::YoloLoss& call, int multiprocessors) {
  return tile_indices(slots_of(call), multiprocessors).grid.x * sizeof(YoloSums);
}

void launch(const kernel::YoloLoss& call, const Frame& frame) {
  const Tiling tiling = tile_indices(slots_of(call), frame.chip.multiprocessors);
  const Pixels<TargetBox> targets = {frame.at.of<TargetBox>(call.targets), call.targets_per_image()};
  auto* partials = reinterpret_cast<YoloSums*>(frame.workspace);
  launch(kernel::Clear{call.dx}, frame);
  with_element(call.x.type, [&]<class T>(T) {
    start(slot_losses<T>, tiling, frame, slots_of(call), call.grid, call.rules, frame.at.pixels<T>(call.x), targets,
          frame.at.of<LossScale>(call.loss_scale), frame.at.pixels<T>(call.dx), partials);
  });
  start(finish_loss, {1, block_threads}, frame, tiling.grid.x, partials, call.rules, call.grid.coding, call.share,
        frame.at.of<YoloSums>(call.carried), frame.at.of<float>(call.loss));
}

void launch(const kernel::YoloDecode& call, const Frame& frame) {
  const int64_t count = call.boxes.elements();
  with_element(call.x.type, [&]<class T>(T) {
    start(decode<T>, tile_indices(count, frame.chip.multiprocessors), frame, count, call.grid,
          frame.at.pixels<T>(call.x), frame.at.pixels<float>(call.boxes));
  });
}

}  // namespace snugnet::cuda
