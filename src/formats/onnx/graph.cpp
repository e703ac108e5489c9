#include "formats/onnx/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"

namespace snugnet::onnx {

void Graph::enter(std::string scope) { scope_ = std::move(scope); }

Value Graph::fresh_name(const std::string& stem) {
  const Value name = fmt::format("{}/{}", scope_, stem);
  const int use = ++uses_[name];
  return use == 1 ? name : fmt::format("{}_{}", name, use);
}

Value Graph::add(std::string type, std::vector<Value> inputs, Attributes attributes) {
  Value result = fresh_name(type);
  nodes_.push_back({std::move(type), std::move(inputs), std::move(attributes), result});
  return result;
}

Value Graph::constant(const std::string& name, Integers shape, Floats values) {
  ensure(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()) == std::ssize(values),
         "a constant's values fill its shape");
  constants_.push_back({fresh_name(name), std::move(shape), std::move(values)});
  return constants_.back().name;
}

Value Graph::list(Integers values) {
  constants_.push_back({fresh_name("list"), {std::ssize(values)}, std::move(values)});
  return constants_.back().name;
}

void Graph::add_output(const Value& result, Port port) {
  const auto node = std::ranges::find(nodes_, result, &Node::result);
  ensure(node != nodes_.end(), "an output is a node's result");
  node->result = port.name;
  outputs_.push_back(std::move(port));
}

}  // namespace snugnet::onnx
