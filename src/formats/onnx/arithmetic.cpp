#include "formats/onnx/arithmetic.hpp"

namespace snugnet::onnx {

Value affine(Graph& graph, const Value& x, Line line) {
  const Value scaled = line.gain == 1 ? x : graph.add("Mul", {x, graph.scalar(line.gain)});
  return line.offset == 0 ? scaled : graph.add("Add", {scaled, graph.scalar(line.offset)});
}

Value reshape(Graph& graph, const Value& x, Integers shape) {
  shape.insert(shape.begin(), -1);
  return graph.add("Reshape", {x, graph.list(std::move(shape))});
}

Value slice(Graph& graph, const Value& x, int64_t axis, int64_t first, int64_t count, int64_t step) {
  return graph.add("Slice", {x, graph.list({first}), graph.list({first + (count - 1) * step + 1}), graph.list({axis}),
                             graph.list({step})});
}

Value pad(Graph& graph, const Value& x, const Shape& before, const Shape& after) {
  if (before == Shape{} && after == Shape{}) return x;
  return graph.add(
      "Pad",
      {x, graph.list({0, before.channels, before.height, before.width, 0, after.channels, after.height, after.width})});
}

Value join(Graph& graph, std::vector<Value> parts, int64_t axis) {
  return parts.size() == 1 ? parts.front() : graph.add("Concat", std::move(parts), {{"axis", axis}});
}

}  // namespace snugnet::onnx
