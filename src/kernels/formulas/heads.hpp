#pragma once

#include "kernels/formulas/formula.hpp"
#include "maths/region_loss.hpp"

namespace snugnet {

template <class Element>
struct LossOperands {
  Tensor<Element> x, dx;
  const LossScale* loss_scale;

  LossOperands(const kernel::Loss& call, const Addresses& at)
      : x(at.tensor<Element>(call.x)), dx(at.tensor<Element>(call.dx)), loss_scale(at.of<LossScale>(call.loss_scale)) {}

  SNUGNET_PORTABLE float scale() const { return loss_scale != nullptr ? loss_scale->scale : 1; }
};

template <class Element>
struct Formula<kernel::RegionLoss, Element> {
  LossOperands<Element> in;
  YoloGrid grid;
  RegionRules rules;
  Pixels<TargetBox> targets;
  const StepScalars* scalars;
  int64_t batch, images;

  Formula(const kernel::RegionLoss& call, const Addresses& at)
      : in(call, at),
        grid(call.grid),
        rules(call.rules),
        targets{at.of<TargetBox>(call.targets), call.targets.pitch / static_cast<int64_t>(sizeof(TargetBox))},
        scalars(at.of<StepScalars>(call.scalars)),
        batch(call.batch),
        images(call.mini_batch) {}

  SNUGNET_PORTABLE float operator()(int64_t index) const {
    constexpr int64_t early_images = 12800;
    const bool early = (scalars->iteration - 1) * batch + scalars->first_image + images < early_images;
    const Slot slot = grid.slot(index);
    return RegionSlot<Element>(grid, rules, slot, in.x[index / grid.mask_count])
        .write_gradient(targets[slot.image], targets.pitch, early, in.scale(),
                        in.dx.data + grid.start(index, in.dx.pitch));
  }
};

template <class Element>
struct Formula<kernel::RegionDecode, Element> {
  YoloGrid grid;
  RegionRules rules;
  Pixels<Element> x;
  Pixels<float> outputs;

  Formula(const kernel::RegionDecode& call, const Addresses& at)
      : grid(call.grid), rules(call.rules), x(at.pixels<Element>(call.x)), outputs(at.pixels<float>(call.outputs)) {}

  SNUGNET_PORTABLE void operator()(int64_t index) const {
    const Slot slot = grid.slot(index);
    RegionSlot<Element>(grid, rules, slot, x[index / grid.mask_count])
        .decode(outputs[slot.image] + index % grid.slots_per_image() * grid.values_per_box());
  }
};

template <class Element>
struct Formula<kernel::AnchorFreeDecode, Element> {
  int classes;
  Pyramid<Element> x;
  Pixels<float> outputs;

  Formula(const kernel::AnchorFreeDecode& call, const Addresses& at)
      : classes(static_cast<int>(call.classes)),
        x(at.pyramid<Element>(call.x)),
        outputs(at.pixels<float>(call.outputs)) {}

  SNUGNET_PORTABLE void operator()(int64_t index) const {
    const PyramidCell<Element> cell = x.cell(index / x.cells, static_cast<int>(index % x.cells));
    const Box box = Box::from_edges(cell.edge(0), cell.edge(1), cell.edge(2), cell.edge(3));
    float* decoded = outputs[index / x.cells] + index % x.cells * (value_first_class + classes);
    decoded[value_x] = box.x;
    decoded[value_y] = box.y;
    decoded[value_width] = box.width;
    decoded[value_height] = box.height;
    decoded[value_object] = 1;
    for (int own = 0; own < classes; ++own) decoded[value_first_class + own] = logistic(cell.classes[own]);
  }
};

/// What the softmax of one image is taken of.
template <class Element>
struct Logits {
  Tensor<Element> x;
  int64_t image;
  float temperature;

  SNUGNET_PORTABLE float operator()(int64_t index) const {
    return static_cast<float>(x.area() == 1 ? x[image][index] : x.planar(image, index)) / temperature;
  }
};

template <class Element>
struct Formula<kernel::ClassLoss, Element> {
  LossOperands<Element> in;
  ClassRules rules;
  Tensor<float> shares;

  Formula(const kernel::ClassLoss& call, const Addresses& at)
      : in(call, at), rules(call.rules), shares(at.tensor<float>(call.targets)) {}

  /// Each of the threads returns its own classes' part.
  template <class Threads = Alone>
  SNUGNET_PORTABLE float operator()(int64_t image, Threads threads = {}) const {
    const Softmax softmax(shares.channels, Logits<Element>{in.x, image, rules.temperature}, threads);
    float loss = 0;
    for (int index = threads.rank; index < shares.channels; index += threads.size) {
      const float target = rules.smoothed(shares(image, index), shares.channels);
      in.dx.planar(image, index) = in.scale() * rules.gradient(softmax(index), target);
      loss += rules.loss(softmax.logarithm(index), target);
    }
    return loss;
  }
};

template <class Element>
struct Formula<kernel::ClassDecode, Element> {
  float temperature;
  Tensor<Element> x;
  Tensor<float> outputs;

  Formula(const kernel::ClassDecode& call, const Addresses& at)
      : temperature(call.temperature), x(at.tensor<Element>(call.x)), outputs(at.tensor<float>(call.outputs)) {}

  SNUGNET_PORTABLE void operator()(int64_t image) const {
    const Softmax softmax(outputs.channels, Logits<Element>{x, image, temperature});
    for (int index = 0; index < outputs.channels; ++index) outputs[image][index] = softmax(index);
  }
};

template <class Element>
struct Formula<kernel::JointLoss, Element> {
  LossOperands<Element> in;
  Tensor<float> targets;
  int64_t images;

  Formula(const kernel::JointLoss& call, const Addresses& at)
      : in(call, at), targets(at.tensor<float>(call.targets)), images(call.x.images) {}

  SNUGNET_PORTABLE float operator()(int64_t image) const {
    const auto is_known = [](float coordinate) { return fabsf(coordinate) <= FLT_MAX; };
    int64_t known = 0;
    for (int64_t index = 0; index < images * targets.channels; ++index) known += is_known(targets.data[index]) ? 1 : 0;
    float loss = 0;
    for (int index = 0; index < targets.channels; ++index) {
      if (!is_known(targets(image, index))) continue;
      const float weight = static_cast<float>(images) / static_cast<float>(known);
      const float error = in.x(image, index) - targets(image, index);
      in.dx[image][index] = in.scale() * 2 * weight * error;
      loss += weight * square(error);
    }
    return loss;
  }
};

template <class Element>
struct Formula<kernel::JointDecode, Element> {
  Tensor<Element> x;
  Tensor<float> outputs;

  Formula(const kernel::JointDecode& call, const Addresses& at)
      : x(at.tensor<Element>(call.x)), outputs(at.tensor<float>(call.outputs)) {}

  SNUGNET_PORTABLE void operator()(int64_t image) const {
    for (int index = 0; index < outputs.channels; ++index) outputs[image][index] = x(image, index);
  }
};

}  // namespace snugnet
