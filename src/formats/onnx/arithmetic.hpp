#pragma once

// Small steps that many layers share. One that would change nothing adds no node.

#include "formats/onnx/graph.hpp"
#include "graph/shape.hpp"
#include "maths/batch_norm.hpp"

namespace snugnet::onnx {

enum Axis : uint8_t { channel_axis = 1, row_axis, column_axis };

Value affine(Graph& graph, const Value& x, Line line);

/// `shape` is one image's.
Value reshape(Graph& graph, const Value& x, Integers shape);

/// `count` positions along one axis, `step` apart.
Value slice(Graph& graph, const Value& x, int64_t axis, int64_t first, int64_t count, int64_t step = 1);

/// With zeros, before and after the channels, the rows and the columns.
Value pad(Graph& graph, const Value& x, const Shape& before, const Shape& after);

Value join(Graph& graph, std::vector<Value> parts, int64_t axis);

}  // namespace snugnet::onnx
