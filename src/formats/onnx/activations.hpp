#pragma once

#include "formats/onnx/graph.hpp"
#include "maths/activation.hpp"

namespace snugnet::onnx {

Value activated(Graph& graph, const Value& x, Activation activation, int64_t channels);

}  // namespace snugnet::onnx
