#pragma once

#include "support/networks.hpp"

namespace snugnet::fuzz {

/// The network that weights and states are read for. It has each order of blocks, in few bytes.
inline Network small_network() {
  return testing::network_of({1, 2, 2}, {{{testing::convolution(2, 1, 1, false), BatchNorm{}}},
                                         {{MaxPool{}}},
                                         {{Convolution{}}},
                                         {{BatchNorm{}}},
                                         {{Linear{3, false}, BatchNorm{}}},
                                         {{ClassHead{}}}});
}

}  // namespace snugnet::fuzz
