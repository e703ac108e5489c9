#pragma once

#include "step/fusion.hpp"
#include "step/step.hpp"

namespace snugnet {

/// Decides where each tensor of a pass lives, so that as little as possible is copied:
/// - a slice, a concat of one input, and dropout outside training are views of their input;
/// - a tensor that a concat joins is computed straight into its part, unless a convolution reads it too, since those
///   need packed tensors.
class Storage {
 public:
  Storage(Step& step, const Network& network, Size input, int64_t images, bool training);

  const View& home(TensorId tensor);
  const Shapes& shapes() const { return shapes_; }

 private:
  struct Part {
    TensorId of;
    int64_t first_channel;
  };

  bool repeats_input(TensorId tensor) const;
  TensorId origin(TensorId tensor) const;
  void adopt_inputs(TensorId concat, const PerTensor<bool>& needs_packing);
  View place(TensorId tensor);

  Step& step_;
  const Network& network_;
  int64_t images_;
  bool training_;
  Shapes shapes_;
  PerTensor<std::optional<Part>> parts_;
  PerTensor<View> homes_;
};

}  // namespace snugnet
