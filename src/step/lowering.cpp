#include "step/lowering.hpp"

#include <functional>
#include <utility>

namespace snugnet {
namespace {

/// For an operation with one input and no parameters: `make(dy, dx)` gives the kernel that writes dx.
template <class Make>
Backward simple_backward(Pass& pass, const Make& make) {
  return [&pass, make] {
    const View dy = pass.gradients().total(pass.fused().output);
    pass.add_gradient(pass.inputs().front(), [&](const View& dx) { return make(dy, dx); });
  };
}

Backward lower(Pass& pass, const Nonlinearity& nonlinearity) {
  const auto copy = [&](const View& z) { pass.emit(kernel::Sum{pass.input(), {}, z}); };
  return activated(pass, nonlinearity.activation, copy,
                   [&pass](const View& dz) { pass.gradients().add(pass.inputs().front(), dz); });
}

/// Keeps its input.
Backward lower(Pass& pass, const NormaliseChannels& normalise) {
  pass.emit(kernel::NormaliseChannels{{pass.input(), pass.output()}, normalise.softmax});
  return simple_backward(pass, [x = pass.input(), softmax = normalise.softmax](const View& dy, const View& dx) {
    return kernel::NormaliseChannelsBackward{{x, dy, dx}, softmax};
  });
}

/// Keeps its input.
Backward lower(Pass& pass, const LocalResponse& response) {
  pass.emit(kernel::Lrn{{pass.input(), pass.output()}, response.rule});
  return simple_backward(pass, [x = pass.input(), rule = response.rule](const View& dy, const View& dx) {
    return kernel::LrnBackward{{x, dy, dx}, rule};
  });
}

/// Returns the call for the backward pass, without its gradients.
kernel::PoolBackward emit_pool(Pass& pass, const WindowWalk& walk, const View& x, const View& y) {
  const DataType position = walk.down.size * walk.across.size <= 256 ? DataType::uint8 : DataType::uint16;
  const View winners =
      pass.wants_gradient(pass.fused().output) ? pass.tensor_like(y, Role::activation, position) : View{};
  pass.emit(kernel::Pool{walk, x, y, winners});
  return {walk, {}, winners};
}

/// Keeps where each maximum was, and neither its input nor its output. Windows that overlap much, as in SPP, go along
/// the rows and then down the columns, which finds the same maxima in far fewer reads.
Backward lower(Pass& pass, const MaxPool& pool) {
  const View x = pass.input();
  const View y = pass.output();
  const WindowWalk walk = kernel::walk_of(pool.window, x.shape.size(), y.shape.size());
  const auto between = [](kernel::PoolBackward call, const View& dy, const View& dx) {
    call.dy = dy;
    call.dx = dx;
    return call;
  };
  const auto overlaps = [](const AxisSlide& axis) { return axis.size >= 5 * axis.stride; };
  if (!overlaps(walk.down) || !overlaps(walk.across))
    return simple_backward(pass, std::bind_front(between, emit_pool(pass, walk, x, y)));

  const auto unchanged = [](int length) { return AxisSlide{.inputs = length, .outputs = length}; };
  View of_rows = y;
  of_rows.shape.height = x.shape.height;
  of_rows = pass.tensor_like(of_rows, Role::activation);
  const kernel::PoolBackward along = emit_pool(pass, {unchanged(walk.down.inputs), walk.across}, x, of_rows);
  const kernel::PoolBackward down = emit_pool(pass, {walk.down, unchanged(walk.across.outputs)}, of_rows, y);
  return simple_backward(pass, [=, &pass](const View& dy, const View& dx) {
    const View gradient = pass.tensor_like(of_rows, Role::gradient);
    pass.emit(between(down, dy, gradient));
    return between(along, gradient, dx);
  });
}

Backward lower(Pass& pass, const AveragePool& pool) {
  const WindowWalk walk = kernel::walk_of(pool.window, pass.input().shape.size(), pass.output().shape.size());
  pass.emit(kernel::Average{{pass.input(), pass.output()}, walk, pool.counts_padding});
  return simple_backward(pass, [=](const View& dy, const View& dx) {
    return kernel::AverageBackward{{{}, dy, dx}, walk, pool.counts_padding};
  });
}

Backward lower(Pass& pass, const GlobalAverage& /*average*/) {
  const Size whole = pass.input().shape.size();
  const float gain = 1 / static_cast<float>(whole.height * whole.width);
  pass.emit(kernel::SumPixels{gain, pass.activated(pass.inputs().front()), {}, pass.output()});
  return simple_backward(pass, [&pass, gain](const View& dy, const View& dx) {
    const auto gated = std::exchange(pass.gradients().waiting_for(pass.fused().lead), {}).value_or(Gradients::Gated{});
    return kernel::Multiply{{gated.dy}, gated.gate, dx, dy, gain};
  });
}

Backward lower(Pass& pass, const SpaceToDepth& reorder) {
  const BlockLattice lattice = reorder.lattice(pass.input().shape);
  pass.emit(kernel::SpaceToDepth{{pass.input(), pass.output()}, lattice});
  return simple_backward(pass, [=](const View& dy, const View& dx) {
    return kernel::SpaceToDepth{{dy, dx}, lattice, true};
  });
}

Backward lower(Pass& pass, const Crop& crop) {
  ensure(pass.inputs().front() == network_input, "a crop reads the network's input, and so has no gradient");
  pass.emit(kernel::Cut{crop.flip, crop.signed_values ? Line{2, -1} : Line{},
                        pass.spec().training ? pass.step().scalars : View{}, pass.input(), pass.output()});
  return {};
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

/// A view of its input.
Backward lower(Pass& pass, const Slice& slice) {
  return [&pass, first = slice.first_channel(pass.input().shape)] {
    for (const View& dy : pass.gradients().terms(pass.fused().output))
      add_to_channels(pass, pass.inputs().front(), first, dy);
  };
}

/// Copies only the inputs that do not already live in their part of the output. Keeps nothing.
Backward lower(Pass& pass, const Concat& /*concat*/) {
  const auto for_each_part = [&pass](const View& whole, const auto& use) {
    int64_t filled = 0;
    for (const TensorId input : pass.inputs()) {
      const int64_t channels = pass.storage().home(input).shape.channels;
      use(input, whole.channels(filled, channels));
      filled += channels;
    }
  };
  for_each_part(pass.output(), [&](TensorId input, const View& part) {
    if (const View from = pass.storage().home(input); from != part) pass.emit(kernel::Sum{from, {}, part});
  });
  return [&pass, for_each_part] {
    for (const View& dy : pass.gradients().terms(pass.fused().output))
      for_each_part(dy, [&](TensorId input, const View& part) { pass.gradients().add(input, part); });
  };
}

Backward lower(Pass& pass, const Add& /*add*/) {
  const Activation activation = pass.fused().activation;
  const kernel::Activated first = pass.activated(pass.inputs().front());
  const View last = pass.storage().home(pass.inputs().back());
  const bool in_one_call = pass.inputs().size() == 2 && last.shape == first.x.shape;
  const bool activates = in_one_call && activation.slope_survives();
  const auto add_up = [&](const View& sum) {
    if (in_one_call)
      return pass.emit(
          kernel::Activate{activates ? activation : Activation::linear, first.terms, first.x, last, sum, true});
    View so_far = pass.input();
    for (const TensorId input : std::span(pass.inputs()).subspan(1)) {
      const View next = pass.storage().home(input);
      pass.emit(next.shape == sum.shape ? Kernel(kernel::Sum{so_far, next, sum}) : kernel::Overlay{so_far, next, sum});
      so_far = sum;
    }
  };
  const auto backward = [&pass](const View& dsum) {
    for (const TensorId input : pass.inputs()) {
      if (pass.storage().home(input).shape == dsum.shape) {
        pass.gradients().add(input, dsum);
      } else {
        pass.add_gradient(input, [&](const View& dx) { return kernel::Overlay{{}, dsum, dx}; });
      }
    }
  };
  return activated(pass, activation, add_up, backward, activates);
}

Backward lower(Pass& pass, const Subsample& /*subsample*/) {
  pass.emit(kernel::Overlay{{}, pass.input(), pass.output()});
  return simple_backward(pass, [](const View& dy, const View& dx) { return kernel::Overlay{{}, dy, dx}; });
}

/// The global average of `tensor` from which a chain of layers computes the gate, if there is one.
std::optional<TensorId> squeeze_behind(const Network& network, TensorId gate, TensorId tensor) {
  for (; gate != network_input && network.nodes[gate].inputs.size() == 1; gate = network.nodes[gate].inputs.front()) {
    const Node& node = network.nodes[gate];
    if (is_one_of<GlobalAverage>(node.operation) && node.inputs.front() == tensor) return gate;
    if (!is_one_of<Convolution, Linear, BatchNorm, Nonlinearity>(node.operation)) break;
  }
  return std::nullopt;
}

/// Keeps both inputs.
Backward lower(Pass& pass, const Multiply& /*multiply*/) {
  const View gate = pass.input();
  const kernel::Activated input = pass.activated(pass.inputs()[1]);
  const auto multiply = [&](const View& z) { pass.emit(kernel::Multiply{input, gate, z}); };
  return activated(pass, pass.fused().activation, multiply, [=, &pass](const View& dz) {
    pass.add_gradient(pass.inputs()[0], [&](const View& dgate) {
      return gate.shape == dz.shape ? Kernel(kernel::Multiply{input, dz, dgate})
                                    : kernel::SumPixels{1, input, dz, dgate};
    });
    const TensorId x = pass.inputs()[1];
    const std::optional<TensorId> squeeze = squeeze_behind(pass.network(), pass.inputs()[0], x);
    if (squeeze && pass.wants_gradient(x) && !pass.gradients().waiting_for(*squeeze)) {
      pass.gradients().waiting_for(*squeeze) = {dz, gate};
    } else {
      pass.add_gradient(x, [&](const View& dx) { return kernel::Multiply{{dz}, gate, dx}; });
    }
  });
}

Backward lower(Pass& pass, const Upsample& upsample) {
  const Size square = {upsample.factor, upsample.factor};
  const WindowWalk walk = kernel::walk_of({square, square}, pass.output().shape.size(), pass.input().shape.size());
  pass.emit(kernel::Upsample{walk, upsample.gain, pass.input(), pass.output()});
  return simple_backward(pass, [=](const View& dy, const View& dx) {
    return kernel::UpsampleBackward{walk, upsample.gain, dy, dx};
  });
}

Backward lower(Pass& pass, const Resize& resize) {
  const Shape input = pass.input().shape;
  pass.emit(kernel::Resize{resize.walk(input, false), pass.input(), pass.output()});
  return simple_backward(pass, [=](const View& dy, const View& dx) {
    return kernel::Resize{resize.walk(input, true), dy, dx};
  });
}

/// Keeps nothing: the mask is drawn again.
Backward lower(Pass& pass, const Dropout& dropout) {
  const auto drop = [dropout, layer = pass.layer(), scalars = pass.step().scalars,
                     channels = pass.shape_of(pass.fused().lead).channels](const View& x, const View& y) {
    return kernel::Drop{dropout.probability, layer, scalars, x, y, channels};
  };
  if (pass.spec().training) pass.emit(drop(pass.input(), pass.output()));
  return simple_backward(pass, drop);
}

/// After a residual sum, the same pass takes the sums for the batch norm of the branch.
void emit_activation_gradient(Pass& pass, const kernel::ActivationGradient& gradient) {
  const TensorId branch = pass.inputs().front();
  const kernel::Activated addend = pass.activated(branch);
  const bool is_all_of_its_gradient =
      pass.network().get_if<Add>(pass.fused().lead) != nullptr && pass.wants_gradient(branch) &&
      pass.fusion().is_first_reader(pass.fused(), branch) && pass.gradients().terms(branch).empty();
  if (!addend.terms.bias || !is_all_of_its_gradient) return pass.emit(kernel::ActivateBackward{gradient});
  pass.gradients().sums(branch) = pass.reduce(kernel::FusedActivateBackward{gradient, addend});
}

}  // namespace

View packed(Pass& pass, const View& view, Role role) {
  if (view.packed()) return view;
  const View copy = pass.tensor_like(view, role);
  pass.emit(kernel::Sum{view, {}, copy});
  return copy;
}

kernel::ActivationGradient gradient_before(Pass& pass, Activation activation, const kernel::Terms& terms,
                                           const View& x) {
  const std::vector<View> dy = pass.gradients().terms(pass.fused().output);
  return {activation, terms, x, dy[0], dy.size() > 1 ? dy[1] : View{}};
}

Backward activated(Pass& pass, Activation activation, const std::function<void(const View& z)>& fill,
                   std::function<void(const View& dz)> backward, bool fill_activates) {
  const View y = pass.output();
  const bool in_place = activation.slope_survives() || !pass.wants_gradient(pass.fused().output);
  const View z = in_place ? y : pass.tensor_like(y, Role::activation);
  fill(z);
  if (activation != Activation::linear && !fill_activates) pass.emit(kernel::Activate{activation, {}, z, {}, y});
  return [&pass, activation, z, backward = std::move(backward)] {
    if (activation != Activation::linear) emit_activation_gradient(pass, gradient_before(pass, activation, {}, z));
    const View dz = activation != Activation::linear ? z : pass.gradients().total(pass.fused().output);
    pass.gradients().replace(pass.fused().output, dz);  // so that no input takes it for unshared, and adds into it
    backward(dz);
  };
}

Backward lower(Pass& pass) {
  return std::visit([&](const auto& operation) { return lower(pass, operation); },
                    pass.network().nodes[pass.fused().lead].operation);
}

}  // namespace snugnet
