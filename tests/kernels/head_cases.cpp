#include <cmath>

#include "kernels/layouts.hpp"

namespace snugnet::testing {
namespace {

constexpr int64_t head_images = 3;
constexpr int64_t places = 40;  // for targets: enough that some share a slot

YoloGrid make_grid(int64_t classes, const BoxCoding& coding) {
  const YoloHead head = {classes, {{6, 8}, {12, 10}, {14, 22}, {26, 18}, {30, 40}}, {1, 3, 4}, coding};
  return head.grid({5, 3}, {80, 64});
}

/// With padding channels, as a GPU's heads have.
View make_input(Rig& rig, const YoloGrid& grid) {
  const Shape shape = {round_up(int64_t{grid.mask_count} * grid.channels_per_box() + 1, 8), grid.rows, grid.columns};
  return grid.coding.squashed ? rig.tensor(head_images, shape, 0, 0.05, 0.9)
                              : rig.tensor(head_images, shape, 0, -2.5, 1);
}

/// The first image has no truth, the last fills every place, and one truth is centred on the far edge.
View make_targets(Rig& rig, int classes) {
  const View targets = rig.memory().add(DataType::uint8, head_images, {places * sizeof(TargetBox), 1, 1});
  const auto fraction = [&](double low, double high) { return static_cast<float>(rig.uniform(low, high)); };
  for (int64_t index = 0; index < head_images * places; ++index) {
    const bool present = index % places < index / places * places / (head_images - 1);
    const Box box = {index == places ? 1 : fraction(0, 1), fraction(0, 1), fraction(0.02, 0.6), fraction(0.02, 0.6)};
    rig.memory().store(targets, present ? TargetBox{box, static_cast<int32_t>(rig.uniform(0, classes))} : TargetBox{},
                       index);
  }
  return targets;
}

kernel::YoloLoss make_loss(Rig& rig, const YoloGrid& grid, const YoloLossRules& rules, bool scaled) {
  const View x = make_input(rig, grid);
  const View loss_scale = scaled ? rig.memory().add_structure(LossScale{8}) : View{};
  return {grid,         rules, 0.5F, x, make_targets(rig, grid.classes), loss_scale, rig.tensor(head_images, x.shape),
          rig.floats(1)};
}

/// Under mse the deltas are a true gradient: of cross-entropy for the logistic values, and of half the squared error
/// for sizes.
Kernel differentiable_loss(Rig& rig) {
  const YoloGrid grid = make_grid(2, {});
  const kernel::YoloLoss call = make_loss(rig, grid, {.box_weight = 1, .ignore_iou = 1}, false);
  const Box box = {0.5F, 0.45F, 0.4F, 0.24F};  // anchor 3, in the middle cell
  for (int64_t image = 0; image < head_images; ++image) {
    rig.memory().store(call.targets, TargetBox{box, 1}, image * places);
    rig.memory().store(call.targets, TargetBox{}, image * places + 1);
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

View make_answers(Rig& rig, int64_t length) {
  return rig.memory().add(DataType::fp32, head_images, {length + 9, 1, 1}).channels(5, length);
}

kernel::Loss loss_operands(Rig& rig, const View& x, const View& targets, bool scaled) {
  return {1,
          x,
          targets,
          scaled ? rig.memory().add_structure(LossScale{8}) : View{},
          rig.tensor(head_images, x.shape),
          rig.floats(1)};
}

/// For a loss that reports the very function whose gradient it gives.
void differentiate_loss(Rig& rig, const Kernel& kernel, const kernel::Loss& call) {
  const auto objective = [=](reference::Memory& memory) {
    reference::run_kernel(kernel, memory);
    return memory.at(call.loss, 0);
  };
  rig.differentiate({objective, call.x, call.dx});
}

void add_regions(Cases& cases) {
  const YoloGrid grid = RegionHead{4, {{0.4F, 0.6F}, {1, 0.8F}, {1.5F, 2.5F}}}.grid({5, 3});
  for (const RegionRules& rules :
       {RegionRules{1, 5, 1, 1, 0.3F, true, true, true}, RegionRules{0.5F, 2, 0.3F, 1.5F, 0.4F}}) {
    for (const int64_t iteration : {200, 201}) {  // the last that pulls boxes to their anchors, and the next
      cases.push_back({fmt::format("region loss at {}, softmax {}", iteration, rules.softmax), [=](Rig& rig) {
                         kernel::Loss loss =
                             loss_operands(rig, make_input(rig, grid), make_targets(rig, grid.classes), rules.softmax);
                         loss.scalars = rig.memory().add_structure(StepScalars{1, iteration, 60});
                         return kernel::RegionLoss{loss, grid, rules, 64};
                       }});
    }
    cases.push_back({fmt::format("region decode, softmax {}", rules.softmax), [=](Rig& rig) {
                       return kernel::RegionDecode{
                           {make_input(rig, grid), make_answers(rig, grid.slots_per_image() * 9)}, grid, rules};
                     }});
  }
}

void add_classes(Cases& cases) {
  struct Head {
    Shape shape;
    int64_t classes;
    ClassRules rules;
  };
  for (const Head& head :
       {Head{{10, 1, 1}, 10, {}}, {{16, 1, 1}, 11, {1, 0.1F}}, {{1000, 1, 1}, 1000, {3, 0, 1}}, {{2, 3, 5}, 30, {}}}) {
    cases.push_back({fmt::format("class loss of {}", head.classes), [=](Rig& rig) {
                       const View shares = rig.memory().add(DataType::fp32, head_images, {head.classes, 1, 1});
                       for (int64_t image = 0; image < head_images; ++image) {
                         rig.memory().at(shares, image, 0, 0, image) = 0.75;
                         rig.memory().at(shares, image, 0, 0, head.classes - 1) = 0.25;
                       }
                       const bool plain = head.rules.squared_error == 0;
                       const kernel::ClassLoss call = {
                           loss_operands(rig, rig.tensor(head_images, head.shape, 0, -5, 5), shares, !plain),
                           head.rules};
                       if (plain) differentiate_loss(rig, call, call);
                       return call;
                     }});
    cases.push_back({fmt::format("class decode of {}", head.classes), [=](Rig& rig) {
                       return kernel::ClassDecode{
                           {rig.tensor(head_images, head.shape, 1, 80, 95), make_answers(rig, head.classes)},
                           head.rules.temperature};
                     }});
  }
}

void add_joints(Cases& cases) {
  for (const double unknown : {0.0, 0.3, 1.0}) {
    cases.push_back({fmt::format("joint loss with {} unknown", unknown), [=](Rig& rig) {
                       const View targets = rig.memory().add(DataType::fp32, head_images, {14, 1, 1});
                       rig.fill(targets, [&] { return rig.uniform(0, 1) < unknown ? NAN : rig.uniform(-0.5, 0.5); });
                       const kernel::JointLoss call = {
                           loss_operands(rig, rig.tensor(head_images, {16, 1, 1}), targets, unknown == 0)};
                       if (!call.loss_scale) differentiate_loss(rig, call, call);
                       return call;
                     }});
  }
  cases.push_back({"joint decode", [](Rig& rig) {
                     return kernel::JointDecode{{rig.tensor(head_images, {16, 1, 1}), make_answers(rig, 14)}};
                   }});
}

}  // namespace

std::vector<KernelCase> head_cases() {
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
      {"gaussian", 3, {1.1F, false, true}, {.max_box_delta = 9, .extra_anchor_iou = 0.3F, .deviation_weight = 0.5F}},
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
                       return kernel::YoloDecode{grid, make_input(rig, grid),
                                                 make_answers(rig, grid.slots_per_image() * grid.values_per_box())};
                     }});
  }
  add_regions(cases);
  add_classes(cases);
  add_joints(cases);
  return cases;
}

}  // namespace snugnet::testing
