#pragma once

#include <cstdint>

#include "graph/network.hpp"

namespace snugnet::testing {

/// A small, tangled detector with every kind of layer: tensors with many readers, nested and repeated routes, and
/// branches that lead nowhere.
Network random_network(uint64_t seed, int layers);

}  // namespace snugnet::testing
