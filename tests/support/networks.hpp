#pragma once

// Short ways to make networks, and to look into them.

#include <algorithm>

#include "graph/builder.hpp"
#include "graph/edits.hpp"
#include "graph/shape_inference.hpp"
#include "graph/weights.hpp"

namespace snugnet::testing {

/// A layer, whose operations follow each other. Without `inputs`, the first reads the layer before.
struct Chain {
  std::vector<Operation> operations;
  std::vector<int> inputs;  // layers
};

inline Network network_of(const Shape& input, const std::vector<Chain>& layers) {
  NetworkBuilder builder(input);
  for (const Chain& layer : layers) {
    std::vector<TensorId> inputs;
    for (const int source : layer.inputs) inputs.push_back(builder.draft().layers[source].output);
    if (inputs.empty()) inputs = {builder.draft().node_count() - 1};
    builder.begin_layer(name_of(layer.operations.front()), {"net.cfg", builder.draft().layer_count() + 1});
    for (const Operation& operation : layer.operations) inputs = {builder.add(operation, inputs)};
    builder.end_layer();
  }
  return builder.finish();
}

/// A square window that keeps the size, but for its stride.
inline Convolution convolution(int64_t filters, int64_t size = 1, int64_t stride = 1, bool bias = true) {
  const int64_t side = size / 2;
  return {filters, {{size, size}, {stride, stride}, {side, side, side, side}}, 1, bias};
}

inline std::vector<Operation> normalised_convolution(int64_t filters, int64_t size, Activation activation) {
  return {convolution(filters, size, 1, false), BatchNorm{}, Nonlinearity{activation}};
}

/// Three strided convolutions, each with a map of distances and one of classes, named "boxes.0" to "classes.2".
inline Network anchor_free_detector(const Shape& input, int64_t classes) {
  NetworkBuilder net(input);
  std::vector<TensorId> maps(size_t{2} * pyramid_levels);
  TensorId x = network_input;
  for (int level = 0; level < pyramid_levels; ++level) {
    const std::string number = std::to_string(level);
    x = net.add(convolution(4, 3, 2), {x}, "down." + number);
    maps[level] = net.add(convolution(int64_t{box_sides} * distance_bins), {x}, "boxes." + number);
    maps[pyramid_levels + level] = net.add(convolution(classes), {x}, "classes." + number);
  }
  net.add(AnchorFreeHead{classes}, maps);
  return net.finish();
}

inline Network with_first_layers_frozen(Network network, int layers, int64_t until = never) {
  return with_frozen(
      std::move(network), [&](const Parameter& parameter) { return parameter.layer < layers; }, until);
}

inline ParameterId id_of(const Network& network, std::string_view name) {
  const auto found = std::ranges::find(network.parameters, name, &Parameter::name);
  ensure(found != network.parameters.end(), "the network has a parameter of this name");
  return static_cast<ParameterId>(found - network.parameters.begin());
}

inline ParameterValues layer_values(const Network& network, const Weights& weights, int layer) {
  ParameterValues values;
  for (const ParameterId id : network.parameters_of_layer(layer)) values.push_back(weights.values[id]);
  return values;
}

/// Whether the two compute and train alike.
inline bool are_alike(const Network& one, const Network& other) {
  const auto node = [](const Node& own) { return std::tie(own.operation, own.inputs, own.parameters, own.layer); };
  const auto parameter = [](const Parameter& own) { return std::tie(own.name, own.shape, own.group, own.trains_from); };
  return one.input == other.input && one.scaling == other.scaling && one.groups == other.groups &&
         std::ranges::equal(one.nodes, other.nodes, {}, node, node) &&
         std::ranges::equal(one.parameters, other.parameters, {}, parameter, parameter);
}

}  // namespace snugnet::testing
