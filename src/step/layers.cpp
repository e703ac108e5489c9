// The layers without weights.

#include <utility>

#include "step/lowering.hpp"

namespace snugnet {
namespace {

using snugnet::lower_layer;

/// For a layer with one input and no parameters: `make(dy, dx)` gives the kernel that writes dx.
template <class Make>
Backward simple_backward(Pass& pass, const Make& make) {
  return [&pass, make] {
    const View dy = pass.gradients().total(pass.layer());
    pass.add_gradient(pass.inputs().front(), [&](const View& dx) { return make(dy, dx); });
  };
}

Backward lower_layer(Pass& pass, const Nonlinearity& layer) {
  const auto copy = [&](const View& z) { pass.emit(kernel::Sum{pass.input(), {}, z}); };
  return activated(pass, layer.activation, copy,
                   [&pass](const View& dz) { pass.gradients().add(pass.inputs().front(), dz); });
}

/// Keeps its input.
Backward lower_layer(Pass& pass, const LocalResponse& response) {
  pass.emit(kernel::Lrn{{pass.input(), pass.output()}, response.rule});
  return simple_backward(pass, [x = pass.input(), rule = response.rule](const View& dy, const View& dx) {
    return kernel::LrnBackward{{x, dy, dx}, rule};
  });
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

Backward average_backward(Pass& pass, const WindowWalk& walk, bool counts_padding) {
  return simple_backward(pass, [=](const View& dy, const View& dx) {
    return kernel::AverageBackward{{{}, dy, dx}, walk, counts_padding};
  });
}

Backward lower_layer(Pass& pass, const AveragePool& pool) {
  const WindowWalk walk = kernel::walk_of(pool.window, pass.input().shape.size(), pass.output().shape.size());
  pass.emit(kernel::Average{{pass.input(), pass.output()}, walk, pool.counts_padding});
  return average_backward(pass, walk, pool.counts_padding);
}

Backward lower_layer(Pass& pass, const GlobalAverage& /*average*/) {
  const Size whole = pass.input().shape.size();
  pass.emit(kernel::SumPixels{1 / static_cast<float>(whole.height * whole.width), pass.input(), {}, pass.output()});
  return average_backward(pass, kernel::walk_of({whole, whole}, whole, {}), true);
}

Backward lower_layer(Pass& pass, const SpaceToDepth& fold) {
  const BlockLattice lattice = fold.lattice(pass.input().shape);
  pass.emit(kernel::SpaceToDepth{{pass.input(), pass.output()}, lattice});
  return simple_backward(pass, [=](const View& dy, const View& dx) {
    return kernel::SpaceToDepth{{dy, dx}, lattice, true};
  });
}

Backward lower_layer(Pass& pass, const Crop& crop) {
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

Backward lower_layer(Pass& pass, const Add& add) {
  const auto add_up = [&](const View& sum) {
    if (pass.storage().residual(pass.inputs().front())) return;
    View so_far = pass.input();
    for (const TensorId input : std::span(pass.inputs()).subspan(1)) {
      const View next = pass.storage().home(input);
      pass.emit(next.shape == sum.shape ? Kernel(kernel::Sum{so_far, next, sum}) : kernel::Overlay{so_far, next, sum});
      so_far = sum;
    }
  };
  return activated(pass, add.activation, add_up, [&pass](const View& dsum) {
    for (const TensorId input : pass.inputs()) {
      if (pass.storage().home(input).shape == dsum.shape) {
        pass.gradients().add(input, dsum);
      } else {
        pass.add_gradient(input, [&](const View& dx) { return kernel::Overlay{{}, dsum, dx}; });
      }
    }
  });
}

/// Keeps both inputs.
Backward lower_layer(Pass& pass, const Gate& layer) {
  const View gate = pass.input();
  const View x = pass.storage().home(pass.inputs()[1]);
  const auto multiply = [&](const View& z) { pass.emit(kernel::Multiply{x, gate, z}); };
  return activated(pass, layer.activation, multiply, [=, &pass](const View& dz) {
    pass.add_gradient(pass.inputs()[0], [&](const View& dgate) {
      return gate.shape == x.shape ? Kernel(kernel::Multiply{dz, x, dgate}) : kernel::SumPixels{1, dz, x, dgate};
    });
    pass.add_gradient(pass.inputs()[1], [&](const View& dx) { return kernel::Multiply{dz, gate, dx}; });
  });
}

Backward lower_layer(Pass& pass, const Upsample& upsample) {
  const Size square = {upsample.factor, upsample.factor};
  const WindowWalk walk = kernel::walk_of({square, square}, pass.output().shape.size(), pass.input().shape.size());
  pass.emit(kernel::Upsample{walk, upsample.gain, pass.input(), pass.output()});
  return simple_backward(pass, [=](const View& dy, const View& dx) {
    return kernel::UpsampleBackward{walk, upsample.gain, dy, dx};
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

/// An activation that mixes channels cannot be fused. It follows the layer without it, and keeps that one's output.
template <class Kind>
Backward lower_and_share_out(Pass& pass, Kind layer) {
  const Activation activation = std::exchange(layer.activation, Activation::linear);
  const View y = pass.output();
  const View z = pass.tensor_like(y, Role::activation);
  pass.divert_output(z);
  const Backward rest = lower_layer(pass, layer);
  pass.divert_output({});
  pass.emit(kernel::NormaliseChannels{{z, y}, activation});
  return [=, &pass] {
    const View dz = pass.tensor_like(z, Role::gradient);
    pass.emit(kernel::NormaliseChannelsBackward{{z, pass.gradients().total(pass.layer()), dz}, activation});
    pass.gradients().replace(pass.layer(), dz);
    rest();
  };
}

}  // namespace

void activate_backward(Pass& pass, Activation activation, const kernel::Terms& terms, const View& x, const View& dbias,
                       const View& dscale) {
  const std::vector<View> dy = pass.gradients().terms(pass.layer());
  const kernel::ActivationGradient gradient = {activation, terms, x, dy[0], dy.size() > 1 ? dy[1] : View{}};
  const View lines = dscale ? pass.float_vector(2 * x.shape.channels, Role::workspace) : View{};
  if (dbias) {
    pass.emit(kernel::GradientFinish{pass.reduce(kernel::GradientReduce{gradient}), terms, x.shape.channels, dbias,
                                     dscale, lines});
  }
  pass.emit(kernel::ActivateBackward{gradient, lines});
}

Backward activated(Pass& pass, Activation activation, const std::function<void(const View& z)>& fill,
                   std::function<void(const View& dz)> backward) {
  const View y = pass.output();
  const bool in_place = slope_survives(activation) || !pass.wants_gradient(pass.layer());
  const View z = in_place ? y : pass.tensor_like(y, Role::activation);
  fill(z);
  if (activation != Activation::linear) pass.emit(kernel::Activate{activation, {}, z, {}, y});
  return [&pass, activation, z, backward = std::move(backward)] {
    if (activation != Activation::linear) activate_backward(pass, activation, {}, z);
    const View dz = activation != Activation::linear ? z : pass.gradients().total(pass.layer());
    pass.gradients().replace(pass.layer(), dz);  // so that no input takes it for unshared, and adds into it
    backward(dz);
  };
}

Backward lower(Pass& pass, const Operation& operation) {
  return std::visit(
      [&](const auto& kind) {
        if constexpr (requires { kind.activation; }) {
          if (mixes_channels(kind.activation)) return lower_and_share_out(pass, kind);
        }
        return lower_layer(pass, kind);
      },
      operation);
}

}  // namespace snugnet
