#pragma once

// Networks that differ from a given one in a single respect. They have the same nodes, layers and parameter names.

#include <functional>

#include "graph/network.hpp"

namespace snugnet {

/// Throws InputError if the nodes do not meet at this size.
Network with_input_size(Network network, Size size);

// These three give nothing if the nodes would not meet.

std::optional<Network> with_input_channels(Network network, int64_t channels);
/// The filters of a convolution, or the outputs of a linear node. Nothing for any other.
std::optional<Network> with_outputs(Network network, TensorId node, int64_t outputs);
/// Another count of classes, or of joints. Nothing unless some node's outputs follow from it.
std::optional<Network> with_classes(Network network, int64_t classes);

/// The chosen parameters stay as they are before iteration `until`. If that is never, so do chosen running statistics:
/// their batch norm is frozen.
Network with_frozen(Network network, const std::function<bool(const Parameter&)>& chosen, int64_t until = never);

}  // namespace snugnet
