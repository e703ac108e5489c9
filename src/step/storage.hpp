#pragma once

#include "step/fusion.hpp"
#include "step/step.hpp"

namespace snugnet {

/// What a tensor's shape leaves unsaid.
struct Holding {
  int64_t images = 1;
  DataType type = DataType::fp32;

  bool operator==(const Holding&) const = default;
};

/// For a mini-batch of so many images, in this precision.
PerTensor<Holding> holdings_of(const Network& network, const Holding& usual);

/// Decides where each tensor of a pass lives, so that as little as possible is copied:
/// - a slice, a concat of one input, and dropout outside training are views of their input;
/// - a tensor that a concat joins is computed straight into its part, unless a node that needs packed tensors
///   reads or writes it, as a convolution reads its input.
class Storage {
 public:
  Storage(Step& step, const Network& network, Size input, int64_t images, bool training);

  const View& home(TensorId tensor);
  const Shapes& shapes() const { return shapes_; }
  const PerTensor<Holding>& holdings() const { return holdings_; }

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
  PerTensor<Holding> holdings_;
  bool training_;
  Shapes shapes_;
  PerTensor<std::optional<Part>> parts_;
  PerTensor<View> homes_;
};

}  // namespace snugnet
