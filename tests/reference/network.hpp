#pragma once

#include <span>

#include "graph/weights.hpp"
#include "reference/memory.hpp"

namespace snugnet::reference {

struct MiniBatch {
  int64_t images = 0;
  std::vector<uint8_t> pixels;
  std::vector<TargetBox> targets;  // the same number of places for each image
  std::vector<float> outputs;      // in their place, for a network that is not a detector
  StepScalars scalars;
};

/// A network's forward pass with a buffer of its own for every tensor: no view, no fusion, nothing in place.
class PlainNetwork {
 public:
  PlainNetwork(const Network& network, const Weights& weights, const MiniBatch& batch, bool training);

  double loss() { return memory_.at(loss_, 0); }

  /// Each image's outputs, head after head.
  std::vector<double> outputs();

  /// By finite differences: the derivative of the loss as a layer's kernel, bias and scale move along `direction`.
  /// "The loss" is the function whose gradient at each head is what the head's rules give.
  double derivative(int layer, const LayerWeights& direction);

 private:
  struct Blocks {
    View kernel;
    kernel::Terms terms;
  };

  void load(const Network& network, const MiniBatch& batch);
  void add_blocks(const Network& network, int index, const LayerWeights& weights);
  void add_layer(const Network& network, int index);
  void add_head(const Network& network, int index);
  /// In place, on a layer's tensor.
  void activate(const View& y, Activation activation, const kernel::Terms& terms = {});
  void move(int layer, const LayerWeights& direction, double distance);
  double objective();

  Memory memory_;
  bool training_;
  PerTensor<View> tensors_;
  PerTensor<Blocks> blocks_;
  View scalars_, targets_, loss_;
  float loss_share_;
  std::vector<Kernel> forward_;
  std::vector<Kernel> heads_;
  std::vector<std::pair<View, View>> inputs_and_gradients_;  // of the heads
  std::vector<View> outputs_;
};

}  // namespace snugnet::reference
