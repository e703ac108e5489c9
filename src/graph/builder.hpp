#pragma once

//   NetworkBuilder net({3, 32, 32});
//   TensorId x = net.add(Convolution{.filters = 16, .bias = false}, {network_input}, "stem");
//   x = net.add(BatchNorm{}, {x}, "stem_norm");
//   net.add(Output{}, {net.add(Nonlinearity{Activation::relu}, {x})});
//   const Network network = net.finish();  // with "stem.weight", "stem_norm.bias" and so on

#include <set>

#include "graph/network.hpp"

namespace snugnet {

/// How a layer's parameters start and learn. Only weights take the initialiser and decay: the rest start as the
/// identity, and share the group's rate.
struct Learning {
  ParameterGroup group;
  Initialiser initialiser;
};

class NetworkBuilder {
 public:
  explicit NetworkBuilder(const Shape& input, const InputScaling& scaling = {}) : network_{input, scaling} {}

  /// Adds a node with new parameters, whose names start with `name` and a dot. The default is "layers.12", or
  /// "layers.12.batch_norm" for a batch norm that follows another node of its layer.
  TensorId add(const Operation& operation, std::vector<TensorId> inputs, std::string name = "");

  /// Adds a node that uses the parameters of an earlier one of its kind.
  TensorId add_sharing(const Operation& operation, std::vector<TensorId> inputs, TensorId owner);

  /// The nodes between these two calls make one layer. Any other node is a layer by itself.
  void begin_layer(std::string_view kind, const Location& origin = {}, const Learning& learning = {});
  void end_layer();

  /// The network so far. Its shapes are unchecked, and its parameters have none.
  const Network& draft() const { return network_; }

  /// Throws InputError if a node does not fit its inputs, or the parameters that it shares.
  Network finish() const;

 private:
  TensorId add_node(const Operation& operation, std::vector<TensorId> inputs, std::vector<ParameterId> parameters);
  ParameterId add_parameter(Parameter parameter, const std::string& prefix);
  int group_like(const ParameterGroup& group);
  /// That of the next node.
  int layer() const { return network_.layer_count() - (in_layer_ ? 1 : 0); }

  Network network_;
  Learning learning_;
  bool in_layer_ = false;
  std::set<std::string> names_;
};

}  // namespace snugnet
