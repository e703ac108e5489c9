#include "graph/builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "graph/shape_inference.hpp"

namespace snugnet {

TensorId NetworkBuilder::add(const Operation& operation, std::vector<TensorId> inputs, std::string name) {
  if (name.empty()) {
    const bool follows = in_layer_ && network_.layers.back().first < network_.node_count();
    name = fmt::format("layers.{}{}", layer(), follows && is_one_of<BatchNorm>(operation) ? ".batch_norm" : "");
  }
  std::vector<ParameterId> parameters;
  for (Parameter& needed : parameters_for(operation, {})) parameters.push_back(add_parameter(std::move(needed), name));
  return add_node(operation, std::move(inputs), std::move(parameters));
}

TensorId NetworkBuilder::add_sharing(const Operation& operation, std::vector<TensorId> inputs, TensorId owner) {
  ensure(network_.nodes.at(owner).operation.index() == operation.index(), "nodes that share are of one kind");
  return add_node(operation, std::move(inputs), network_.nodes[owner].parameters);
}

void NetworkBuilder::begin_layer(std::string_view kind, const Location& origin, const Learning& learning) {
  ensure(!in_layer_, "layers do not nest");
  network_.layers.push_back({std::string(kind), origin, network_.node_count()});
  learning_ = learning;
  in_layer_ = true;
}

void NetworkBuilder::end_layer() {
  ensure(in_layer_ && network_.layers.back().first < network_.node_count(), "a layer has a node");
  learning_ = {};
  in_layer_ = false;
}

Network NetworkBuilder::finish() const {
  ensure(!in_layer_, "the last layer has ended");
  Network network = network_;
  shape_parameters(network);
  const Shapes shapes = infer_shapes(network);
  for (TensorId node = 0; node < network.node_count(); ++node) {
    if (parameters_fit(network, shapes, node)) continue;
    const int sharer = network.nodes[node].layer;
    throw InputError(network.layers[sharer].origin,
                     fmt::format("{}: the weights that it shares do not fit it", network.describe(sharer)),
                     "Give both layers the same size, filters and input channels.");
  }
  return network;
}

TensorId NetworkBuilder::add_node(const Operation& operation, std::vector<TensorId> inputs,
                                  std::vector<ParameterId> parameters) {
  const TensorId node = network_.node_count();
  const auto is_earlier = [&](TensorId input) { return input >= network_input && input < node; };
  ensure((!inputs.empty() || form_of(operation)) && std::ranges::all_of(inputs, is_earlier),
         "a node reads earlier ones");
  network_.nodes.push_back({operation, std::move(inputs), std::move(parameters), layer()});
  if (!in_layer_) network_.layers.push_back({std::string(name_of(operation)), {}, node});
  return network_.layers.back().output = node;
}

ParameterId NetworkBuilder::add_parameter(Parameter parameter, const std::string& prefix) {
  using enum Parameter::Kind;
  parameter.name = fmt::format("{}.{}", prefix, parameter.name);
  ensure(names_.insert(parameter.name).second, "each parameter has a name of its own");
  parameter.shape.clear();
  parameter.layer = layer();
  parameter.trains_from = parameter.is_statistic() ? never : 1;
  const bool is_weight = parameter.kind == weight;
  const float identity = parameter.kind == scale || parameter.kind == running_variance ? 1 : 0;
  parameter.group = group_like(is_weight ? learning_.group : ParameterGroup{learning_.group.rate_scale, 0});
  parameter.initialiser = is_weight ? learning_.initialiser : Initialiser{Initialiser::Kind::constant, identity};
  network_.parameters.push_back(std::move(parameter));
  return static_cast<ParameterId>(network_.parameters.size() - 1);
}

int NetworkBuilder::group_like(const ParameterGroup& group) {
  const auto index = static_cast<int>(std::ranges::find(network_.groups, group) - network_.groups.begin());
  if (index == network_.groups.size()) network_.groups.push_back(group);
  return index;
}

}  // namespace snugnet
