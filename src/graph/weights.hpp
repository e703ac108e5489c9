#pragma once

#include <cstdint>
#include <vector>

#include "graph/network.hpp"

namespace snugnet {

/// A vector for each of a network's parameters, in the order of that parameter's shape.
using ParameterValues = std::vector<std::vector<float>>;

/// The values of all parameters, on the host.
struct Weights {
  ParameterValues values;
  uint64_t images_seen = 0;

  bool operator==(const Weights&) const = default;
};

/// Element n is the size of the first n layers' parameters, in fp32.
std::vector<Bytes> layer_boundaries(const Network& network);

inline Bytes weights_bytes(const Network& network) { return layer_boundaries(network).back(); }

/// Each parameter as its initialiser says.
Weights initial_weights(const Network& network, uint64_t seed);

}  // namespace snugnet
