#pragma once

#include "formats/onnx/layers.hpp"

namespace snugnet::onnx {

/// Turns what the heads read into the graph's outputs.
void add_heads(Graph& graph, const Network& network, const PerTensor<Operand>& tensors);

}  // namespace snugnet::onnx
