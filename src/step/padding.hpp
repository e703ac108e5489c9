#pragma once

#include "graph/shape_inference.hpp"
#include "step/step.hpp"

namespace snugnet {

/// Shapes as the device holds them. Channels are padded to the target's multiple wherever no node can tell. The padding
/// holds zeros and gets no gradient, so the weights that serve it stay zero too.
Shapes stored_shapes(const Network& network, Size input, const Target& target);

/// A depthwise convolution has a group for each channel of the padding too.
inline int64_t stored_groups(const Convolution& convolution, const Shape& stored_output) {
  return convolution.groups > 1 && convolution.groups == convolution.filters ? stored_output.channels
                                                                             : convolution.groups;
}

}  // namespace snugnet
