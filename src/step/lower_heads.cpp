#include "step/lowering.hpp"

namespace snugnet {
namespace {

/// `make` gives the head's loss from its operands.
template <class Make>
Backward loss_of(Pass& pass, const Make& make) {
  return [&pass, make] {
    const View dx = pass.tensor_like(pass.input(), Role::gradient);
    pass.emit(
        make(kernel::Loss{pass.loss_share(), pass.input(), pass.targets(), pass.step().loss_scale, dx, pass.loss()}));
    pass.gradients().add(pass.inputs().front(), dx);
  };
}

}  // namespace

Backward lower(Pass& pass, const YoloHead& head) {
  const YoloGrid grid = head.grid(pass.input().shape.size(), pass.spec().size);
  if (!pass.spec().training) pass.emit(kernel::YoloDecode{grid, pass.input(), pass.take_outputs()});
  return loss_of(pass, [grid, rules = head.loss](const kernel::Loss& loss) {
    return kernel::YoloLoss{grid, rules, loss.share, loss.x, loss.targets, loss.loss_scale, loss.dx, loss.loss};
  });
}

Backward lower(Pass& pass, const RegionHead& head) {
  const YoloGrid grid = head.grid(pass.input().shape.size());
  if (!pass.spec().training) pass.emit(kernel::RegionDecode{{pass.input(), pass.take_outputs()}, grid, head.rules});
  return loss_of(pass, [&pass, grid, rules = head.rules](kernel::Loss loss) {
    loss.scalars = pass.step().scalars;
    return kernel::RegionLoss{loss, grid, rules, pass.spec().batch};
  });
}

Backward lower(Pass& pass, const AnchorFreeHead& head) {
  const auto levels = [&pass](const auto& view_of) {
    kernel::Levels views;
    for (int level = 0; level < pyramid_levels; ++level) {
      views.distances[level] = view_of(pass.inputs()[level]);
      views.classes[level] = view_of(pass.inputs()[pyramid_levels + level]);
    }
    return views;
  };
  const kernel::Levels x = levels([&](TensorId input) { return pass.storage().home(input); });
  if (!pass.spec().training) pass.emit(kernel::AnchorFreeDecode{head.classes, x, pass.take_outputs()});
  return [&pass, head, x, levels] {
    const kernel::Levels dx =
        levels([&](TensorId input) { return pass.tensor_like(pass.storage().home(input), Role::gradient); });
    pass.emit(kernel::AnchorFreeLoss{head.loss, head.classes, pass.loss_share(), x, dx, pass.targets(),
                                     pass.step().loss_scale, pass.loss()});
    for (int level = 0; level < pyramid_levels; ++level) {
      pass.gradients().add(pass.inputs()[level], dx.distances[level]);
      pass.gradients().add(pass.inputs()[pyramid_levels + level], dx.classes[level]);
    }
  };
}

Backward lower(Pass& pass, const ClassHead& head) {
  const ClassRules rules = head.rules;
  if (!pass.spec().training) pass.emit(kernel::ClassDecode{{pass.input(), pass.take_outputs()}, rules.temperature});
  return loss_of(pass, [rules](const kernel::Loss& loss) { return kernel::ClassLoss{loss, rules}; });
}

Backward lower(Pass& pass, const JointHead& /*head*/) {
  if (!pass.spec().training) pass.emit(kernel::JointDecode{{pass.input(), pass.take_outputs()}});
  return loss_of(pass, [](const kernel::Loss& loss) { return kernel::JointLoss{loss}; });
}

/// Keeps nothing.
Backward lower(Pass& pass, const Output& /*output*/) {
  const View x = packed(pass, pass.input());
  const View dx = pass.wants_gradient(pass.inputs().front()) ? pass.tensor_like(x, Role::gradient) : View{};
  pass.handover().outputs.push_back(x);
  pass.handover().gradients.push_back(dx);
  return [&pass, dx] { pass.gradients().add(pass.inputs().front(), dx); };
}

}  // namespace snugnet
