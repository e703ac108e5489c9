#pragma once

#include "formats/onnx/graph.hpp"
#include "graph/weights.hpp"

namespace snugnet::onnx {

/// The constants that a layer's weights become, with batch norm folded in. Layers that share weights share these.
struct Learnt {
  std::vector<Value> factors;  // one, but for a local filter one for each cell of its window
  Value bias;
};

Learnt add_weights(Graph& graph, const Operation& operation, const Filters& filters, const Shape& output,
                   LayerWeights weights);

}  // namespace snugnet::onnx
