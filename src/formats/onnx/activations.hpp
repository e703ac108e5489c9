#pragma once

#include "formats/onnx/graph.hpp"
#include "maths/activation.hpp"

namespace snugnet::onnx {

Value activated(Graph& graph, const Value& x, Activation activation);

}  // namespace snugnet::onnx
