#pragma once

#include "formats/onnx/weights.hpp"

namespace snugnet::onnx {

/// A tensor of the network: for each image its channels, rows and columns.
struct Operand {
  Value value;
  Shape shape;
};

/// What a node reads, and the shape that it gives.
struct Operands {
  std::vector<Operand> inputs;
  Learnt learnt;
  Shape output;

  const Value& x() const { return inputs.front().value; }
  const Shape& input() const { return inputs.front().shape; }
};

/// For any operation that does not end a branch.
Value add_operation(Graph& graph, const Operation& operation, const Operands& operands);

}  // namespace snugnet::onnx
