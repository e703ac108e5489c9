// One function for each kind of layer: its forward calls, what it keeps, and its backward calls.

#include "step/pass.hpp"

namespace snugnet {
namespace {

using kernel::Direction;

View packed(Pass& pass, const View& view) {
  if (view.packed()) return view;
  const View copy = pass.tensor_like(view, Role::activation);
  pass.emit(kernel::Sum{view, {}, copy});
  return copy;
}

/// Turns `x`, the input of the current layer's activation, into its gradient.
void activate_backward(Pass& pass, Activation activation, const kernel::Terms& terms, const View& x,
                       const View& dbias = {}, const View& dscale = {}) {
  const std::vector<View> dy = pass.gradients().terms(pass.layer());
  pass.emit(kernel::ActivateBackward{activation, terms, x, dy[0], dy.size() > 1 ? dy[1] : View{}, dbias, dscale});
}

/// For a layer with one input and no parameters: `make(dy, dx)` gives the kernel that writes dx.
template <class Make>
Backward simple_backward(Pass& pass, const Make& make) {
  return [&pass, make] {
    const View dy = pass.gradients().total(pass.layer());
    const View dx = pass.tensor_like(pass.input(), Role::gradient);
    pass.emit(make(dy, dx));
    pass.gradients().add(pass.inputs().front(), dx);
  };
}

kernel::Terms channel_terms(Pass& pass, const Parameters& parameters, const View& z) {
  kernel::Terms terms = {parameters.bias, parameters.scale, parameters.rolling_mean, parameters.rolling_variance};
  if (parameters.scale && parameters.values && pass.spec().training) {
    const int64_t channels = z.shape.channels;
    const View statistics = pass.float_vector(2 * channels);
    terms.mean = statistics.range(0, channels);
    terms.variance = statistics.range(channels, channels);
    pass.emit(
        kernel::MeasureBatch{z, terms.mean, terms.variance, parameters.rolling_mean, parameters.rolling_variance});
  }
  return terms;
}

void convolve_backward(Pass& pass, kernel::Convolve convolve, const View& kernel_total) {
  // The kernel's gradient comes first, since it is often the last to read x.
  kernel::Convolve for_kernel = convolve;
  for_kernel.direction = Direction::kernel_gradient;
  for_kernel.weights = pass.tensor_like(convolve.weights, Role::gradient);
  pass.emit(for_kernel);
  pass.emit(kernel::Accumulate{for_kernel.weights, kernel_total, pass.step().loss_scale});

  const TensorId input = pass.inputs().front();
  if (!pass.wants_gradient(input)) return;
  const View earlier = pass.gradients().unshared_term(input, true);
  convolve.direction = Direction::input_gradient;
  convolve.accumulate = static_cast<bool>(earlier);
  convolve.x = earlier ? earlier : pass.tensor_like(convolve.x, Role::gradient);
  pass.emit(convolve);
  if (!earlier) pass.gradients().add(input, convolve.x);
}

/// Keeps its input and z, the bare convolution. The backward pass redoes batch norm and the activation from z, and
/// leaves z's gradient in its place. Where the output tells as much as z, the two are one tensor.
Backward lower_layer(Pass& pass, const Convolution& convolution) {
  const Parameters parameters = pass.step().parameters[pass.layer()];
  const Activation activation = convolution.activation;
  const std::optional<TensorId> residual = pass.storage().residual(pass.layer());
  const View y = pass.output();
  const bool y_tells_all = !convolution.batch_norm && slope_survives(activation) && !residual;
  const bool in_place = y.packed() && (y_tells_all || !pass.wants_gradient(pass.layer()));
  const View z = in_place ? y : pass.tensor_like(y, Role::activation);

  const kernel::Convolve convolve = {Direction::forward,         convolution.window, convolution.groups,
                                     packed(pass, pass.input()), parameters.kernel,  z};
  pass.emit(convolve);
  const kernel::Terms terms = channel_terms(pass, parameters, z);
  pass.emit(kernel::Activate{activation, terms, z, residual ? pass.storage().home(*residual) : View{}, y});

  return [=, &pass] {
    const int64_t length = parameters.kernel.elements();
    const int64_t filters = z.shape.channels;
    const View& totals = parameters.gradient;
    activate_backward(pass, activation, in_place ? kernel::Terms{} : terms, z, totals.range(length, filters),
                      parameters.scale ? totals.range(length + filters, filters) : View{});
    convolve_backward(pass, convolve, totals.range(0, length));
  };
}

/// Keeps where each maximum was, and neither its input nor its output.
Backward lower_layer(Pass& pass, const MaxPool& pool) {
  const Window window = pool.window;
  const DataType position = window.size.height * window.size.width <= 256 ? DataType::uint8 : DataType::uint16;
  const View y = pass.output();
  const View winners = pass.wants_gradient(pass.layer()) ? pass.tensor_like(y, Role::activation, position) : View{};
  const WindowWalk walk = kernel::walk_of(window, pass.input().shape.size(), y.shape.size());
  pass.emit(kernel::Pool{walk, pass.input(), y, winners});
  return simple_backward(pass, [=](const View& dy, const View& dx) {
    return kernel::PoolBackward{walk, dy, winners, dx};
  });
}

/// Adds `dy` to the gradient of some of a tensor's channels.
void add_to_channels(Pass& pass, TensorId tensor, int64_t first_channel, const View& dy) {
  View whole = pass.gradients().unshared_term(tensor);
  if (!whole) {
    whole = pass.tensor_like(pass.storage().home(tensor), Role::gradient);
    pass.emit(kernel::Clear{whole});
    pass.gradients().add(tensor, whole);
  }
  const View part = whole.channels(first_channel, dy.shape.channels);
  pass.emit(kernel::Sum{part, dy, part});
}

/// Copies only the inputs that do not already live in their part of the output. Keeps nothing.
Backward lower_layer(Pass& pass, const Concat& concat) {
  struct Piece {
    TensorId input;
    int64_t from, to, channels;
  };
  std::vector<Piece> pieces;
  int64_t filled = 0;
  for (const TensorId input : pass.inputs()) {
    const View whole = pass.storage().home(input);
    const int64_t channels = whole.shape.channels / concat.parts;
    pieces.push_back({input, concat.part * channels, filled, channels});
    const View from = whole.channels(concat.part * channels, channels);
    const View to = pass.output().channels(filled, channels);
    if (from != to) pass.emit(kernel::Sum{from, {}, to});
    filled += channels;
  }
  return [&pass, pieces, whole_inputs = concat.parts == 1] {
    for (const View& dy : pass.gradients().terms(pass.layer())) {
      for (const Piece& piece : pieces) {
        if (whole_inputs) {
          pass.gradients().add(piece.input, dy.channels(piece.to, piece.channels));
        } else if (pass.wants_gradient(piece.input)) {
          add_to_channels(pass, piece.input, piece.from, dy.channels(piece.to, piece.channels));
        }
      }
    }
  };
}

/// A plain shortcut keeps nothing; one with an activation keeps the sum.
Backward lower_layer(Pass& pass, const Add& add) {
  const Activation activation = add.activation;
  const std::vector<TensorId>& inputs = pass.inputs();
  const View y = pass.output();
  const bool in_place = slope_survives(activation) || !pass.wants_gradient(pass.layer());
  const View sum = in_place ? y : pass.tensor_like(y, Role::activation);
  if (!pass.storage().residual(inputs.front())) {
    for (size_t next = 1; next < inputs.size(); ++next) {
      pass.emit(kernel::Sum{next == 1 ? pass.input() : sum, pass.storage().home(inputs[next]), sum});
    }
  }
  if (activation != Activation::linear) pass.emit(kernel::Activate{activation, {}, sum, {}, y});

  return [=, &pass] {
    if (activation != Activation::linear) activate_backward(pass, activation, {}, sum);
    const View dsum = activation != Activation::linear ? sum : pass.gradients().total(pass.layer());
    // The layer holds it until all inputs do, so that none takes it for unshared and adds into it.
    pass.gradients().replace(pass.layer(), dsum);
    for (const TensorId input : pass.inputs()) pass.gradients().add(input, dsum);
  };
}

Backward lower_layer(Pass& pass, const Upsample& upsample) {
  const Size square = {upsample.factor, upsample.factor};
  const WindowWalk walk = kernel::walk_of({square, square}, pass.output().shape.size(), pass.input().shape.size());
  pass.emit(kernel::Enlarge{walk, upsample.gain, pass.input(), pass.output()});
  return simple_backward(pass, [=](const View& dy, const View& dx) {
    return kernel::EnlargeBackward{walk, upsample.gain, dy, dx};
  });
}

/// Keeps nothing: the mask is drawn again.
Backward lower_layer(Pass& pass, const Dropout& dropout) {
  const auto drop = [dropout, layer = pass.layer(), scalars = pass.step().scalars](const View& x, const View& y) {
    return kernel::Drop{dropout.probability, layer, scalars, x, y};
  };
  if (pass.spec().training) pass.emit(drop(pass.input(), pass.output()));
  return simple_backward(pass, drop);
}

/// Keeps its input. The loss waits for the backward pass, so that its gradient is not held meanwhile.
Backward lower_layer(Pass& pass, const YoloHead& head) {
  const View x = pass.input();
  const YoloGrid grid = head.grid(x.shape.size(), pass.spec().size);
  if (!pass.spec().training) {
    pass.emit(kernel::YoloDecode{grid, x, pass.take_boxes(grid.slots_per_image() * grid.values_per_box())});
  }
  return [=, &pass, rules = head.loss] {
    const View dx = pass.tensor_like(x, Role::gradient);
    pass.emit(
        kernel::YoloLoss{grid, rules, pass.loss_share(), x, pass.truths(), pass.step().loss_scale, dx, pass.loss()});
    pass.gradients().add(pass.inputs().front(), dx);
  };
}

}  // namespace

Backward lower(Pass& pass, const Operation& operation) {
  return std::visit([&](const auto& kind) { return lower_layer(pass, kind); }, operation);
}

}  // namespace snugnet
