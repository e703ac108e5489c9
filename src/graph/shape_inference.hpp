#pragma once

#include <functional>

#include "graph/network.hpp"

namespace snugnet {

using Shapes = PerTensor<Shape>;

/// Every tensor's shape for an input of this size. If a node does not fit its inputs, throws an InputError that points
/// at its layer and, where the size is to blame, offers the nearest sizes that work.
Shapes infer_shapes(const Network& network, Size input);
inline Shapes infer_shapes(const Network& network) { return infer_shapes(network, network.input.size()); }

/// Whether every node fits its inputs at the network's own size.
bool has_valid_shapes(const Network& network);

/// Gives each parameter the shape that its first node needs. Throws as infer_shapes() does.
void shape_parameters(Network& network);

/// Whether the node's parameters, which may be another's, have the shapes that it needs.
bool parameters_fit(const Network& network, const Shapes& shapes, TensorId node);

/// A sentence that names the nearest smaller and larger inputs that work. Empty if there are none.
std::string offer_nearest_sizes(Size input, const std::function<bool(Size)>& works);

}  // namespace snugnet
