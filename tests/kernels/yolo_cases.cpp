#include <fmt/core.h>

#include <cmath>

#include "kernels/rig.hpp"

namespace snugnet::testing {
namespace {

constexpr int64_t head_images = 3;
constexpr int64_t places = 40;  // for truths: enough that some share a slot

YoloGrid make_grid(int64_t classes, const BoxCoding& coding) {
  const YoloHead head = {classes, {{6, 8}, {12, 10}, {14, 22}, {26, 18}, {30, 40}}, {1, 3, 4}, coding};
  return head.grid({5, 3}, {80, 64});
}

/// With padding channels, as a GPU's heads have.
View make_input(Rig& rig, const YoloGrid& grid) {
  const Shape shape = {round_up(int64_t{grid.mask_count} * grid.values_per_box() + 1, 8), grid.rows, grid.columns};
  return grid.coding.squashed ? rig.tensor(head_images, shape, 0, 0.05, 0.9)
                              : rig.tensor(head_images, shape, 0, -2.5, 1);
}

/// The first image has no truth, the last fills every place, and one truth is centred on the far edge.
View make_truths(Rig& rig, int classes) {
  const View truths = rig.memory().add(DataType::uint8, head_images, {places * sizeof(Truth), 1, 1});
  const auto fraction = [&](double low, double high) { return static_cast<float>(rig.uniform(low, high)); };
  for (int64_t index = 0; index < head_images * places; ++index) {
    const bool present = index % places < index / places * places / (head_images - 1);
    const Box box = {index == places ? 1 : fraction(0, 1), fraction(0, 1), fraction(0.02, 0.6), fraction(0.02, 0.6)};
    rig.memory().store(truths, present ? Truth{box, static_cast<int32_t>(rig.uniform(0, classes))} : Truth{}, index);
  }
  return truths;
}

kernel::YoloLoss make_loss(Rig& rig, const YoloGrid& grid, const YoloLossRules& rules, bool scaled) {
  const View x = make_input(rig, grid);
  const View loss_scale = scaled ? rig.memory().add_structure(LossScale{8}) : View{};
  return {grid,         rules, 0.5F, x, make_truths(rig, grid.classes), loss_scale, rig.tensor(head_images, x.shape),
          rig.floats(1)};
}

/// Under mse the deltas are a true gradient: of cross-entropy for the logistic values, and of half the squared error
/// for sizes.
Kernel differentiable_loss(Rig& rig) {
  const YoloGrid grid = make_grid(2, {});
  const kernel::YoloLoss call = make_loss(rig, grid, {.box_weight = 1, .ignore_iou = 1}, false);
  const Box box = {0.5F, 0.45F, 0.4F, 0.24F};  // anchor 3, in the middle cell
  for (int64_t image = 0; image < head_images; ++image) {
    rig.memory().store(call.truths, Truth{box, 1}, image * places);
    rig.memory().store(call.truths, Truth{}, image * places + 1);
  }
  const auto objective = [=](reference::Memory& memory) {
    const auto entropy = [](double x, double target) { return std::log1p(std::exp(x)) - target * x; };
    double sum = 0;
    for (int64_t slot = 0; slot < head_images * grid.slots_per_image(); ++slot) {
      const double* x = &memory.at(call.x, grid.start(slot, call.x.pitch));
      const bool claimed = slot % grid.slots_per_image() == (2 * 3 + 1) * 3 + 1;
      sum += entropy(x[4], claimed ? 1 : 0);
      if (!claimed) continue;
      const double sizes = std::pow(x[2] - std::log(0.4 * 64 / 26), 2) + std::pow(x[3] - std::log(0.24 * 80 / 18), 2);
      sum += (2 - box.area()) * (entropy(x[0], 0.5) + entropy(x[1], 0.25) + sizes / 2) + entropy(x[5], 0) +
             entropy(x[6], 1);
    }
    return sum;
  };
  for (int value = 0; value < 2 * grid.values_per_box();
       ++value) {  // the claimed slot of the first image, and one more
    const auto element = [&](View view) {
      view = view.reshaped(1, {view.elements(), 1, 1});
      return view.range(grid.start((2 * 3 + 1) * 3 + 1, call.x.pitch) + value, 1);
    };
    rig.differentiate({objective, element(call.x), element(call.dx)});
  }
  return call;
}

}  // namespace

std::vector<KernelCase> yolo_cases() {
  struct Head {
    std::string name;
    int64_t classes;
    BoxCoding coding;
    YoloLossRules rules;
  };
  const std::vector<Head> heads = {
      {"v3", 3, {}, {}},
      {"v4", 80, {1.1F}, {.box_weight = 0.07F, .max_box_delta = 0.2F, .ignore_iou = 0.4F, .extra_anchor_iou = 0.213F}},
      {"v7",
       1,
       {2, true},
       {.box_weight = 0.05F,
        .object_weight = 0.4F,
        .ignore_iou = 0.4F,
        .extra_anchor_iou = 0.2F,
        .smooth_objectness = true}},
      {"promoting", 5, {}, {.gradient_weight = 0.5F, .ignore_iou = 0.3F, .truth_iou = 0.5F, .label_smoothing = 0.2F}},
      {"smoothly promoting", 4, {}, {.ignore_iou = 0.3F, .truth_iou = 0.5F, .smooth_objectness = true}}};

  std::vector<KernelCase> cases = {{"yolo loss by finite differences", differentiable_loss}};
  for (const Head& head : heads) {
    const YoloGrid grid = make_grid(head.classes, head.coding);
    for (const BoxLoss loss : {BoxLoss::mse, BoxLoss::iou, BoxLoss::giou, BoxLoss::diou, BoxLoss::ciou}) {
      YoloLossRules rules = head.rules;
      rules.box_loss = loss;
      cases.push_back({fmt::format("yolo loss {} of {}", static_cast<int>(loss), head.name),
                       [=](Rig& rig) { return make_loss(rig, grid, rules, loss == BoxLoss::ciou); }});
    }
    cases.push_back({"yolo decode " + head.name, [=](Rig& rig) {
                       const int64_t length = grid.slots_per_image() * grid.values_per_box();
                       const View boxes = rig.memory().add(DataType::fp32, head_images, {length + 9, 1, 1});
                       return kernel::YoloDecode{grid, make_input(rig, grid), boxes.channels(5, length)};
                     }});
  }
  return cases;
}

}  // namespace snugnet::testing
