#include "step/lowering.hpp"

namespace snugnet {
namespace {

using kernel::Direction;
using Kind = Parameter::Kind;

View packed(Pass& pass, const View& view, Role role = Role::activation) {
  if (view.packed()) return view;
  const View copy = pass.tensor_like(view, role);
  pass.emit(kernel::Sum{view, {}, copy});
  return copy;
}

/// The node whose bias, or batch norm, comes just before the activation.
TensorId terms_node(const Pass& pass) { return pass.fused().norm.value_or(pass.fused().lead); }

bool uses_batch_statistics(const Pass& pass) {
  const auto* norm = pass.network().get_if<BatchNorm>(terms_node(pass));
  return norm != nullptr && !norm->frozen && pass.spec().training;
}

kernel::Terms channel_terms(Pass& pass, const View& z) {
  const auto value = [&](Kind kind) { return pass.value_of(terms_node(pass), kind); };
  const auto* norm = pass.network().get_if<BatchNorm>(terms_node(pass));
  if (norm == nullptr) return {value(Kind::bias)};
  kernel::Terms terms = {value(Kind::bias), value(Kind::scale), value(Kind::running_mean),
                         value(Kind::running_variance), norm->epsilon};
  if (!uses_batch_statistics(pass)) return terms;
  const int64_t channels = z.shape.channels;
  const View statistics = pass.float_vector(2 * channels);
  terms.mean = statistics.range(0, channels);
  terms.variance = statistics.range(channels, channels);
  pass.emit(kernel::BatchNormFinish{pass.reduce(kernel::BatchNormReduce{z}), z.first_pixel(), terms.mean,
                                    terms.variance, value(Kind::running_mean), value(Kind::running_variance),
                                    norm->momentum});
  return terms;
}

/// Turns z into its gradient, and adds to those of the bias and the scale.
void terms_backward(Pass& pass, const kernel::Terms& terms, const View& z) {
  const kernel::ActivationGradient gradient = gradient_before(pass, pass.fused().activation, terms, z);
  const View dbias = pass.gradient_of(terms_node(pass), Kind::bias);
  const View dscale = pass.gradient_of(terms_node(pass), Kind::scale);
  const View lines = uses_batch_statistics(pass) ? pass.float_vector(2 * z.shape.channels, Role::workspace) : View{};
  if (dbias || dscale || lines) {
    pass.emit(kernel::GradientFinish{pass.reduce(kernel::GradientReduce{gradient}), terms, z.shape.channels, dbias,
                                     dscale, lines});
  }
  pass.emit(kernel::ActivateBackward{gradient, lines});
}

void convolve_backward(Pass& pass, kernel::Convolve convolve) {
  // The weight's gradient comes first, since it is often the last to read x.
  if (const View total = pass.gradient_of(pass.fused().lead, Kind::weight)) {
    kernel::Convolve for_weight = convolve;
    for_weight.direction = Direction::weight_gradient;
    for_weight.weights = pass.tensor_like(convolve.weights, Role::gradient);
    pass.emit(for_weight);
    pass.emit(kernel::Accumulate{for_weight.weights, total, pass.step().loss_scale});
  }

  const TensorId input = pass.inputs().front();
  if (!pass.wants_gradient(input)) return;
  const View earlier = pass.gradients().unshared_term(input, true);
  const View dx = earlier ? earlier : pass.tensor_like(pass.input(), Role::gradient);
  convolve.direction = Direction::input_gradient;
  convolve.accumulate = static_cast<bool>(earlier);
  convolve.x = dx.reshaped(dx.images, convolve.x.shape);
  pass.emit(convolve);
  if (!earlier) pass.gradients().add(input, dx);
}

/// Keeps its input and z, the bare convolution. The backward pass redoes batch norm and the activation from z, and
/// leaves z's gradient in its place. Where the output tells as much as z, the two are one tensor.
Backward convolve_and_activate(Pass& pass, kernel::Convolve convolve) {
  const Fused& fused = pass.fused();
  const bool learns = pass.wants_gradient(terms_node(pass));
  const bool bare = !pass.value_of(terms_node(pass), Kind::bias) && fused.activation == Activation::linear;
  const bool y_tells_all = !fused.norm && fused.activation.slope_survives() && !fused.residual;
  const View y = pass.output();
  const bool in_place = y.packed() && (y_tells_all || bare || !learns);
  const View z = convolve.y = in_place ? y : pass.tensor_like(y, Role::activation);

  pass.emit(convolve);
  const kernel::Terms terms = channel_terms(pass, z);
  const View residual = fused.residual ? pass.storage().home(*fused.residual) : View{};
  if (!bare || residual || !in_place) pass.emit(kernel::Activate{fused.activation, terms, z, residual, y});

  return [=, &pass, &fused]() mutable {
    if (fused.residual) pass.gradients().add(*fused.residual, pass.gradients().total(fused.output));
    if (!learns) return;
    if (bare) {
      convolve.y = packed(pass, pass.gradients().total(fused.output), Role::gradient);
    } else {
      terms_backward(pass, in_place ? kernel::Terms{} : terms, z);
    }
    convolve_backward(pass, convolve);
  };
}

}  // namespace

Backward lower(Pass& pass, const Convolution& convolution) {
  return convolve_and_activate(pass, {Direction::forward, convolution.window, convolution.groups,
                                      packed(pass, pass.input()), pass.value_of(pass.fused().lead, Kind::weight)});
}

/// A 1x1 convolution, with each image as one pixel.
Backward lower(Pass& pass, const Linear& /*linear*/) {
  const auto flat = [](const View& view) { return view.reshaped(view.images, {values_in(view.shape), 1, 1}); };
  const View weight = pass.value_of(pass.fused().lead, Kind::weight);
  return convolve_and_activate(pass, {Direction::forward, {}, 1, flat(packed(pass, pass.input())), flat(weight)});
}

/// Keeps its input.
Backward lower(Pass& pass, const LocallyConnected& local) {
  const TensorId node = pass.fused().lead;
  const auto size = static_cast<int>(local.size);
  const View x = pass.input();
  const View weight = pass.value_of(node, Kind::weight);
  const View bias = pass.value_of(node, Kind::bias);
  const auto forward = [&](const View& z) {
    pass.emit(kernel::LocallyConnected{Direction::forward, size, x, weight, bias, z});
  };
  return activated(pass, pass.fused().activation, forward, [=, &pass](const View& dz) {
    const View dweight = pass.gradient_of(node, Kind::weight);
    const View dbias = pass.gradient_of(node, Kind::bias);
    if (dweight || dbias) {
      const View both =
          pass.tensor_like(weight.reshaped(1, {weight.elements() + bias.elements(), 1, 1}), Role::gradient);
      const View& loss_scale = pass.step().loss_scale;
      pass.emit(kernel::LocallyConnected{Direction::weight_gradient, size, x, both, {}, dz});
      if (dweight) pass.emit(kernel::Accumulate{both.range(0, weight.elements()), dweight, loss_scale});
      if (dbias) pass.emit(kernel::Accumulate{both.range(weight.elements(), bias.elements()), dbias, loss_scale});
    }
    pass.add_gradient(pass.inputs().front(), [&](const View& dx) {
      return kernel::LocallyConnected{Direction::input_gradient, size, dx, weight, {}, dz};
    });
  });
}

/// Keeps a copy of its input, which becomes the gradient.
Backward lower(Pass& pass, const BatchNorm& /*norm*/) {
  const View x = pass.input();
  const View z = pass.wants_gradient(pass.fused().lead) ? pass.tensor_like(x, Role::activation) : x;
  if (z != x) pass.emit(kernel::Sum{x, {}, z});
  const kernel::Terms terms = channel_terms(pass, z);
  pass.emit(kernel::Activate{pass.fused().activation, terms, z, {}, pass.output()});
  return [=, &pass] {
    terms_backward(pass, terms, z);
    pass.gradients().add(pass.inputs().front(), z);
  };
}

}  // namespace snugnet
