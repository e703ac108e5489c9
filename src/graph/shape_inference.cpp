#include "graph/shape_inference.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace snugnet {
namespace {

Shape output_shape(const Network& network, TensorId index, const Shapes& shapes) {
  const Node& node = network.nodes[index];
  std::vector<Shape> inputs;
  for (const TensorId input : node.inputs) {
    if (input != network_input && ends_branch(network.nodes[input].operation)) {
      throw InputError(fmt::format("it reads {}, which ends a branch", network.describe(network.nodes[input].layer)),
                       "Put a route to an earlier layer after each head but the last.");
    }
    inputs.push_back(shapes[input]);
  }
  return std::visit([&](const auto& operation) { return operation.output_shape(inputs); }, node.operation);
}

struct Misfit {
  int layer;
  std::string reason;
};

std::variant<Shapes, Misfit> try_shapes(const Network& network, Size input) {
  Shapes shapes(network);
  shapes[network_input] = {network.input.channels, input.height, input.width};
  for (TensorId node = 0; node < network.node_count(); ++node) {
    try {
      shapes[node] = output_shape(network, node, shapes);
    } catch (const InputError& error) {
      return Misfit{network.nodes[node].layer, error.what()};
    }
  }
  return shapes;
}

/// The nearest side that works as a square, from `side` on in `direction`. Heights and widths never meet in a shape
/// rule, so the two sides can be searched apart.
std::optional<int64_t> working_side(const std::function<bool(Size)>& works, int64_t side, int direction) {
  constexpr int farthest = 256;
  for (int tried = 0; tried <= farthest && side > 0; ++tried, side += direction) {
    if (works({side, side})) return side;
  }
  return std::nullopt;
}

std::vector<Parameter> needs_of(const Node& node, const Shapes& shapes) {
  if (node.parameters.empty()) return {};
  return parameters_for(node.operation, shapes[node.inputs.front()]);
}

}  // namespace

Shapes infer_shapes(const Network& network, Size input) {
  auto result = try_shapes(network, input);
  if (const auto* misfit = std::get_if<Misfit>(&result)) {
    const auto works = [&](Size size) { return std::holds_alternative<Shapes>(try_shapes(network, size)); };
    throw InputError(network.layers[misfit->layer].origin,
                     fmt::format("{}: {}", network.describe(misfit->layer), misfit->reason),
                     offer_nearest_sizes(input, works));
  }
  return std::get<Shapes>(std::move(result));
}

bool has_valid_shapes(const Network& network) {
  return std::holds_alternative<Shapes>(try_shapes(network, network.input.size()));
}

void shape_parameters(Network& network) {
  const Shapes shapes = infer_shapes(network);
  ParameterId next = 0;
  for (const Node& node : network.nodes) {
    if (node.parameters.empty() || node.parameters.front() != next) continue;
    for (Parameter& needed : needs_of(node, shapes)) network.parameters[next++].shape = std::move(needed.shape);
  }
}

bool parameters_fit(const Network& network, const Shapes& shapes, TensorId node) {
  const Node& own = network.nodes[node];
  return std::ranges::equal(needs_of(own, shapes), own.parameters, [&](const Parameter& needed, ParameterId id) {
    return needed.shape == network.parameters[id].shape;
  });
}

std::string offer_nearest_sizes(Size input, const std::function<bool(Size)>& works) {
  std::string offers;
  for (const int direction : {-1, 1}) {
    const auto width = working_side(works, input.width, direction);
    const auto height = width ? working_side(works, input.height, direction) : std::nullopt;
    if (height) offers += fmt::format("{}width={} height={}", offers.empty() ? "" : ", or ", *width, *height);
  }
  return offers.empty() ? "" : fmt::format("The nearest input sizes that work: {}.", offers);
}

}  // namespace snugnet
