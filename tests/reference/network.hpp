#pragma once

#include <span>

#include "graph/shape_inference.hpp"
#include "graph/weights.hpp"
#include "reference/memory.hpp"

namespace snugnet::reference {

struct MiniBatch {
  int64_t images = 0;
  std::vector<uint8_t> pixels;
  std::vector<TargetBox> targets;  // the same number of places for each image
  std::vector<float> outputs;      // in their place, for a network that is not a detector
  StepScalars scalars;
  std::vector<std::vector<float>> output_gradients;  // for each Output node, channels last
};

/// A network's forward pass with a buffer of its own for every tensor: no view, no fusion, nothing in place.
class PlainNetwork {
 public:
  PlainNetwork(const Network& network, const Weights& weights, const MiniBatch& batch, bool training);

  double loss() { return memory_.at(loss_, 0); }

  /// Each image's outputs, head after head.
  std::vector<double> outputs();

  /// What each Output node is given, channels last.
  std::vector<std::vector<double>> plain_outputs();

  /// By finite differences: the derivative of the loss as a parameter moves along `direction`. "The loss" is the
  /// function whose gradient is what the rules give at each head, and what the mini-batch gives at each Output.
  double derivative(ParameterId parameter, std::span<const float> direction);

 private:
  void load(const Network& network, const MiniBatch& batch);
  void add_parameters(const Network& network, TensorId node, const Weights& weights);
  void add_node(const Network& network, TensorId node);
  void add_batch_norm(const BatchNorm& norm, kernel::Terms terms, const View& x, const View& y);
  void add_head(const Network& network, TensorId node);
  void add_anchor_free(const AnchorFreeHead& head, const std::vector<TensorId>& inputs);
  void add_output(const View& x, const MiniBatch& batch);
  void move(ParameterId parameter, std::span<const float> direction, double distance);
  double objective();

  Memory memory_;
  bool training_;
  PerTensor<View> tensors_;
  std::vector<View> parameters_;
  View scalars_, targets_, loss_;
  float loss_share_;
  std::vector<Kernel> forward_;
  std::vector<Kernel> heads_;
  std::vector<std::pair<View, View>> inputs_and_gradients_;  // of all that ends a branch
  std::vector<View> outputs_, plain_outputs_;
};

}  // namespace snugnet::reference
