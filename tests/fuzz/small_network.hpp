#pragma once

#include "graph/network.hpp"

namespace snugnet::fuzz {

/// The network that .weights and .state files are read for. It has each order of blocks, in few bytes.
inline Network small_network() {
  return {{1, 2, 2},
          {{Convolution{.filters = 2, .batch_norm = true}, {network_input}},
           {MaxPool{}, {0}},
           {Convolution{}, {1}},
           {BatchNorm{}, {2}},
           {Connected{.outputs = 3, .batch_norm = true}, {3}},
           {ClassHead{}, {4}}}};
}

}  // namespace snugnet::fuzz
