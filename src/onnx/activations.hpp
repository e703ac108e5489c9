#pragma once

#include "maths/activation.hpp"
#include "onnx/graph.hpp"

namespace snugnet::onnx {

Value activated(Graph& graph, const Value& x, Activation activation, int64_t channels);

}  // namespace snugnet::onnx
