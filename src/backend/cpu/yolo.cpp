// The losses and the decoding of detectors.

#include <array>
#include <numeric>

#include "backend/cpu/kernels.hpp"
#include "maths/yolo_loss.hpp"

namespace snugnet::cpu {

void run(const kernel::YoloLoss& call, const Frame& frame) {
  const YoloGrid& grid = call.grid;
  const float* x = frame.at.of<float>(call.x);
  auto* dx = frame.at.of<float>(call.dx);
  const TargetBox* targets = frame.at.of<TargetBox>(call.targets);
  const int64_t capacity = call.targets_per_image();
  const float scale = call.loss_scale ? frame.at.of<LossScale>(call.loss_scale)->scale : 1;

  run(kernel::Clear{call.dx}, frame);
  std::array<YoloSums, shares> sums;
  for_each_share(call.x.images * grid.slots_per_image(), [&](Share share) {
    YoloSums sum;
    for (int64_t index = share.begin; index < share.end; ++index) {
      const Slot slot = grid.slot(index);
      const SlotLoss loss(grid, call.rules, slot, x + grid.start(index, call.x.pitch), targets + slot.image * capacity,
                          capacity);
      sum = sum + loss.write_gradient(dx + grid.start(index, call.dx.pitch), scale);
    }
    sums[share.index] = sum;
  });
  std::accumulate(sums.begin(), sums.end(), YoloSums{})
      .report(call.rules, grid.coding, call.share, frame.at.of<YoloSums>(call.carried), frame.at.of<float>(call.loss));
}

void run(const kernel::YoloDecode& call, const Frame& frame) {
  const YoloGrid& grid = call.grid;
  const float* x = frame.at.of<float>(call.x);
  const auto boxes = frame.pixels(call.boxes);
#pragma omp parallel for
  for (int64_t index = 0; index < call.x.images * grid.slots_per_image(); ++index) {
    const Slot slot = grid.slot(index);
    float* decoded = boxes[slot.image] + index % grid.slots_per_image() * grid.values_per_box();
    for (int value = 0; value < grid.values_per_box(); ++value) {
      decoded[value] = grid.decoded(slot, x + grid.start(index, call.x.pitch), value);
    }
  }
}

void run(const kernel::AnchorFreeLoss& call, const Frame& frame) {
  const auto loss =
      frame.at.aligned_loss<float>(call, reinterpret_cast<kernel::AnchorFreeLoss::Sums*>(frame.workspace));
  const float scale = call.loss_scale ? frame.at.of<LossScale>(call.loss_scale)->scale : 1;
  const auto for_each = [](int64_t count, const auto& stage) {
    for_each_share(count, [&](Share share) {
      for (int64_t index = share.begin; index < share.end; ++index) stage(index, share.index);
    });
  };
  std::array<double, shares> sums = {};
  for_each(loss.sides(), [&](int64_t side, int /*share*/) { loss.decode(side); });
  for_each(loss.target_places(), [&](int64_t place, int /*share*/) { loss.claim(place); });
  for_each(loss.target_places(), [&](int64_t place, int /*share*/) { loss.weigh(place); });
  if (!call.differentiates()) return;
  for_each(loss.sides(), [&](int64_t side, int share) { sums[share] += loss.differentiate(side, scale); });
  *frame.at.of<float>(call.loss) += call.share * static_cast<float>(std::accumulate(sums.begin(), sums.end(), 0.0));
}

}  // namespace snugnet::cpu
