#pragma once

#include "formats/onnx/graph.hpp"
#include "graph/weights.hpp"

namespace snugnet::onnx {

/// Inference, from intensities between 0 and 1 to the heads' decoded outputs, for a batch of any size.
Graph translate(const Network& network, const Weights& weights);

}  // namespace snugnet::onnx
