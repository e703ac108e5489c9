#pragma once

#include <cstdint>

#include "graph/network.hpp"

namespace snugnet::testing {

/// A small, tangled network with every kind of layer: tensors with many readers, nested and repeated routes, and
/// branches that lead nowhere. It has 2 classes of boxes, or 4 classes, or 2 joints. Unless it `keeps_size`, it has no
/// layer that is tied to its input of 8x8, and takes multiples of 16 too.
Network random_network(uint64_t seed, int layers, bool keeps_size = true);

}  // namespace snugnet::testing
