#pragma once

#include "graph/shape_inference.hpp"

namespace snugnet {

/// Nodes that are lowered together, so that the tensors between them need no place:
///
///   output = activation(norm(lead(inputs))) + residual
struct Fused {
  TensorId lead = 0;
  std::vector<TensorId> inputs;  // those that it reads. A sum subsamples its own, so theirs may be any shape
  std::optional<TensorId> norm;  // a batch norm, which may be the lead itself
  Activation activation;
  std::optional<TensorId> residual;
  TensorId output = 0;  // its last node
};

/// Covers the network, in an order in which it can run. A node joins the one before it only as its sole reader:
/// - a batch norm joins a convolution or a linear node;
/// - an activation joins those, a batch norm, a locally connected node, a sum or a product;
/// - a sum of two joins a convolution, unless an activation would join that sum.
/// A concat of one tensor is left out, and its readers read that tensor.
std::vector<Fused> fuse(const Network& network, const Shapes& shapes);

}  // namespace snugnet
