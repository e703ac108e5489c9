#pragma once

#include <span>

#include "graph/weights.hpp"
#include "reference/memory.hpp"

namespace snugnet::reference {

struct MiniBatch {
  int64_t images = 0;
  std::vector<uint8_t> pixels;
  std::vector<Truth> truths;  // the same number of places for each image
  StepScalars scalars;
};

/// A network's forward pass with a buffer of its own for every tensor: no view, no fusion, nothing in place.
class PlainNetwork {
 public:
  PlainNetwork(const Network& network, const Weights& weights, const MiniBatch& batch, bool training);

  double loss() { return memory_.at(loss_, 0); }

  /// Each image's decoded boxes, head after head.
  std::vector<double> boxes();

  /// By finite differences: the derivative of the loss as a layer's kernel, bias and scale move along `direction`.
  /// "The loss" is the function whose gradient at each head is what the head's rules give.
  double derivative(int layer, const LayerWeights& direction);

 private:
  struct Blocks {
    View kernel, bias, scale;
  };

  void add_layer(const Network& network, int index, const LayerWeights& weights);
  void add_convolution(int index, const Convolution& convolution, const LayerWeights& weights, const View& x);
  void add_head(const YoloHead& head, const View& x, Size input);
  void move(int layer, const LayerWeights& direction, double distance);
  double objective();

  Memory memory_;
  bool training_;
  PerTensor<View> tensors_;
  PerTensor<Blocks> blocks_;
  View scalars_, truths_, loss_;
  float loss_share_;
  std::vector<Kernel> forward_;
  std::vector<kernel::YoloLoss> losses_;
  std::vector<kernel::YoloDecode> decodes_;
};

}  // namespace snugnet::reference
