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

/// What a layer learns: for each filter a kernel, a bias and perhaps batch norm.
struct Filters {
  int64_t count = 0;
  Shape kernel;  // of one filter; empty where there is only batch norm
  bool batch_norm = false;

  bool operator==(const Filters&) const = default;
};

/// Those that a layer uses, be they its own or shared. Nothing for one without weights.
std::optional<Filters> filters_of(const Network& network, const Shapes& shapes, int layer);

/// The lengths of a layer's blocks.
struct WeightCounts {
  int64_t kernel = 0;
  int64_t bias = 0;
  int64_t batch_norm = 0;  // of each of scale, mean and variance

  int64_t trained() const { return kernel + bias + batch_norm; }
  int64_t stored() const { return kernel + bias + 3 * batch_norm; }
};

std::vector<WeightCounts> weight_counts(const Network& network);

bool uses_batch_norm(const Network& network);

/// How many values training changes by their gradient.
int64_t parameter_count(const Network& network);

/// Kernels are drawn as their layers say. Everything else starts as the identity.
Weights initial_weights(const Network& network, uint64_t seed);

}  // namespace snugnet
