#pragma once

#include <cstdint>
#include <vector>

#include "graph/network.hpp"

namespace snugnet {

/// A layer's learnt values on the host. Blocks that the layer does not have are empty.
struct LayerWeights {
  std::vector<float> kernel;  // [filter][input channel of its group][row][column]
  std::vector<float> bias;
  std::vector<float> scale;  // batch norm
  std::vector<float> mean;   // batch norm's rolling statistics
  std::vector<float> variance;

  bool operator==(const LayerWeights&) const = default;
};

struct Weights {
  std::vector<LayerWeights> layers;  // one for each layer of the network
  uint64_t images_seen = 0;

  bool operator==(const Weights&) const = default;
};

/// The lengths of a layer's blocks.
struct WeightCounts {
  int64_t kernel = 0;
  int64_t bias = 0;
  int64_t batch_norm = 0;  // of each of scale, mean and variance

  int64_t trained() const { return kernel + bias + batch_norm; }
  int64_t stored() const { return kernel + bias + 3 * batch_norm; }
};

std::vector<WeightCounts> weight_counts(const Network& network);

/// How many values training changes by their gradient.
int64_t parameter_count(const Network& network);

/// Kernels are sqrt(2 / fan-in) times U(-1, 1). Everything else starts as the identity.
Weights initial_weights(const Network& network, uint64_t seed);

}  // namespace snugnet
