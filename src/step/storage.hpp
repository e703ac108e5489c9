#pragma once

#include "step/step.hpp"

namespace snugnet {

/// Shapes as the device holds them. Channels are padded to the target's multiple only where no layer can tell: in
/// images that only convolutions read, and in a convolution's or connected layer's output that only heads read.
Shapes stored_shapes(const Network& network, Size input, const Target& target);

/// Decides where each tensor of a pass lives, so that as little as possible is copied:
/// - a route of one input, and dropout outside training, are views of their input;
/// - a tensor that a route joins is computed straight into its part of the route, unless a convolution reads it
///   too, since those need packed tensors;
/// - a convolution that only a plain shortcut reads adds the other input itself, and writes the shortcut's tensor.
class Storage {
 public:
  Storage(Step& step, const Network& network, Size input, int64_t images, bool training);

  const View& home(TensorId tensor);

  /// The tensor that this layer adds to its result on behalf of the shortcut after it.
  std::optional<TensorId> residual(int layer) const { return residuals_[layer]; }

 private:
  struct Part {
    TensorId of;
    int64_t first_channel;
  };

  bool repeats_input(TensorId tensor) const;
  TensorId origin(TensorId tensor) const;
  void fold_shortcut(int layer);
  void adopt_inputs(int layer);
  View place(TensorId tensor);

  Step& step_;
  const Network& network_;
  int64_t images_;
  bool training_;
  Shapes shapes_;
  PerTensor<std::vector<int>> readers_;  // of each origin, looking through layers that repeat their input
  PerTensor<std::optional<TensorId>> residuals_;
  PerTensor<std::optional<Part>> parts_;
  PerTensor<View> homes_;
};

}  // namespace snugnet
