#pragma once

#include <cstdint>

#include "graph/network.hpp"

namespace snugnet::testing {

/// A small, tangled network with every operation: tensors with many readers, nested and repeated concats, and
/// branches that lead nowhere. It has 2 classes of boxes, or 4 classes, or 2 joints. Unless it `keeps_size`, it has no
/// node that is tied to its input of 8x8, and takes multiples of 16 too.
Network random_network(uint64_t seed, int layers, bool keeps_size = true);

/// The same, but its branches end in Output nodes, and it has operations that no model file has. It takes 2 images.
Network random_network_without_loss(uint64_t seed, int layers);

/// A chain of windows of every kind over a tall image of odd size, with strides, dilation and skips, and of
/// general loops. It has no loss.
Network random_windows(uint64_t seed, int layers, int64_t images);

}  // namespace snugnet::testing
