#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace snugnet::onnx {

/// The first in which Softmax takes any axis.
inline constexpr int opset = 13;

/// The name of an input, a constant or a node's result.
using Value = std::string;
using Integers = std::vector<int64_t>;
using Floats = std::vector<float>;
using Attributes = std::map<std::string, std::variant<int64_t, float, std::string, Integers>>;

/// It has one result, whose name it shares.
struct Node {
  std::string type;
  std::vector<Value> inputs;  // an empty name leaves an optional one out
  Attributes attributes;
  Value result;
};

struct Constant {
  Value name;
  Integers shape;
  std::variant<Floats, Integers> values;
};

/// An input or an output, in fp32.
struct Port {
  Value name;
  Integers shape;  // of one image; the batch comes before it
};

/// An ONNX graph as plain data, with its nodes in the order in which they run.
class Graph {
 public:
  explicit Graph(Port input) : input_(std::move(input)) {}

  /// Starts the names of what is added from now on, as in "layer12/Conv".
  void enter(std::string scope);

  Value add(std::string type, std::vector<Value> inputs, Attributes attributes = {});
  Value constant(const std::string& name, Integers shape, Floats values);
  Value scalar(float value) { return constant("scalar", {}, {value}); }
  Value list(Integers values);

  /// Renames a node's result, which nothing may read.
  void add_output(const Value& result, Port port);

  const Port& input() const { return input_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Constant>& constants() const { return constants_; }

 private:
  Value fresh_name(const std::string& stem);

  Port input_;
  std::vector<Port> outputs_;
  std::vector<Node> nodes_;
  std::vector<Constant> constants_;
  std::string scope_;
  std::map<std::string, int> uses_;  // of each name before its number
};

}  // namespace snugnet::onnx
