#include "step/lowering.hpp"

namespace snugnet {
namespace {

using kernel::Direction;

View packed(Pass& pass, const View& view) {
  if (view.packed()) return view;
  const View copy = pass.tensor_like(view, Role::activation);
  pass.emit(kernel::Sum{view, {}, copy});
  return copy;
}

kernel::Terms channel_terms(Pass& pass, const Parameters& parameters, const View& z) {
  kernel::Terms terms = {parameters.bias, parameters.scale, parameters.rolling_mean, parameters.rolling_variance,
                         batch_norm_epsilon};
  if (parameters.scale && parameters.values && pass.spec().training) {
    const int64_t channels = z.shape.channels;
    const View statistics = pass.float_vector(2 * channels);
    terms.mean = statistics.range(0, channels);
    terms.variance = statistics.range(channels, channels);
    pass.emit(kernel::BatchNormFinish{pass.reduce(kernel::BatchNormReduce{z}), z.first_pixel(), terms.mean,
                                      terms.variance, parameters.rolling_mean, parameters.rolling_variance,
                                      pass.spec().bn_momentum});
  }
  return terms;
}

/// Turns z into its gradient, and adds to those of the layer's bias and scale.
void terms_backward(Pass& pass, Activation activation, const kernel::Terms& terms, const View& z) {
  const Parameters& parameters = pass.parameters();
  const int64_t length = parameters.kernel.elements();
  const int64_t filters = z.shape.channels;
  activate_backward(pass, activation, terms, z, parameters.gradient.range(length, filters),
                    parameters.scale ? parameters.gradient.range(length + filters, filters) : View{});
}

void convolve_backward(Pass& pass, kernel::Convolve convolve) {
  // The kernel's gradient comes first, since it is often the last to read x.
  kernel::Convolve for_kernel = convolve;
  for_kernel.direction = Direction::weight_gradient;
  for_kernel.weights = pass.tensor_like(convolve.weights, Role::gradient);
  pass.emit(for_kernel);
  pass.emit(kernel::Accumulate{for_kernel.weights, pass.parameters().gradient.range(0, convolve.weights.elements()),
                               pass.step().loss_scale});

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
Backward convolve_and_activate(Pass& pass, kernel::Convolve convolve, Activation activation) {
  const std::optional<TensorId> residual = pass.storage().residual(pass.layer());
  const View y = pass.output();
  const bool y_tells_all = !pass.parameters().scale && slope_survives(activation) && !residual;
  const bool in_place = y.packed() && (y_tells_all || !pass.wants_gradient(pass.layer()));
  const View z = convolve.y = in_place ? y : pass.tensor_like(y, Role::activation);

  pass.emit(convolve);
  const kernel::Terms terms = channel_terms(pass, pass.parameters(), z);
  pass.emit(kernel::Activate{activation, terms, z, residual ? pass.storage().home(*residual) : View{}, y});

  return [=, &pass] {
    terms_backward(pass, activation, in_place ? kernel::Terms{} : terms, z);
    convolve_backward(pass, convolve);
  };
}

}  // namespace

Backward lower_layer(Pass& pass, const Convolution& convolution) {
  return convolve_and_activate(pass,
                               {Direction::forward, convolution.window, convolution.groups, packed(pass, pass.input()),
                                pass.parameters().kernel},
                               convolution.activation);
}

/// A 1x1 convolution, with each image as one pixel.
Backward lower_layer(Pass& pass, const Connected& connected) {
  const auto flat = [](const View& view) { return view.reshaped(view.images, {values_in(view.shape), 1, 1}); };
  return convolve_and_activate(
      pass, {Direction::forward, {}, 1, flat(packed(pass, pass.input())), flat(pass.parameters().kernel)},
      connected.activation);
}

/// Keeps its input.
Backward lower_layer(Pass& pass, const LocalFilter& local) {
  const Parameters parameters = pass.parameters();
  const auto size = static_cast<int>(local.size);
  const View x = pass.input();
  const View weights = parameters.kernel.reshaped(1, {parameters.kernel.elements(), 1, 1});
  const auto forward = [&](const View& z) {
    pass.emit(kernel::LocallyConnected{Direction::forward, size, x, weights, parameters.bias, z});
  };
  return activated(pass, local.activation, forward, [=, &pass](const View& dz) {
    const View dweights = pass.tensor_like(parameters.gradient, Role::gradient, x.type);
    pass.emit(kernel::LocallyConnected{Direction::weight_gradient, size, x, dweights, {}, dz});
    pass.emit(kernel::Accumulate{dweights, parameters.gradient, pass.step().loss_scale});
    pass.add_gradient(pass.inputs().front(), [&](const View& dx) {
      return kernel::LocallyConnected{Direction::input_gradient, size, dx, weights, {}, dz};
    });
  });
}

/// Keeps a copy of its input, which becomes the gradient.
Backward lower_layer(Pass& pass, const BatchNorm& /*norm*/) {
  const View z = pass.wants_gradient(pass.layer()) ? pass.tensor_like(pass.input(), Role::activation) : pass.input();
  if (z != pass.input()) pass.emit(kernel::Sum{pass.input(), {}, z});
  const kernel::Terms terms = channel_terms(pass, pass.parameters(), z);
  pass.emit(kernel::Activate{Activation::linear, terms, z, {}, pass.output()});
  return [=, &pass] {
    terms_backward(pass, Activation::linear, terms, z);
    pass.gradients().add(pass.inputs().front(), z);
  };
}

}  // namespace snugnet
