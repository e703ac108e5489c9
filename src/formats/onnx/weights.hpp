#pragma once

#include "formats/onnx/graph.hpp"
#include "graph/weights.hpp"

namespace snugnet::onnx {

/// What a node's parameters become.
struct Learnt {
  std::vector<Value> factors;  // one, but for a locally connected node one for each cell of its window
  Value bias;
};

/// Adds parameters to a graph as constants, once for all the nodes that share them. The references must outlive it.
class Constants {
 public:
  Constants(Graph& graph, const Network& network, const Weights& weights)
      : graph_(graph), network_(network), values_(weights.values) {}

  /// With the batch norm `norm` folded in. That may be the node itself, and then gives a depthwise convolution's.
  const Learnt& of(TensorId node, std::optional<TensorId> norm);

 private:
  Floats values_of(TensorId node, Parameter::Kind kind) const;
  Learnt add_local(TensorId node);
  Learnt add_filters(TensorId node, std::optional<TensorId> norm);

  Graph& graph_;
  const Network& network_;
  const ParameterValues& values_;
  std::map<std::vector<ParameterId>, Learnt> added_;
};

}  // namespace snugnet::onnx
