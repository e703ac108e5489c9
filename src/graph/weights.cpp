#include "graph/weights.hpp"

#include <cmath>
#include <numbers>

#include "maths/random.hpp"

namespace snugnet {
namespace {

float draw(Random& random, const Initialiser& start, int64_t fan_in) {
  switch (start.kind) {
    case Initialiser::Kind::by_fan_in: {
      const float bound = std::sqrt(2 / static_cast<float>(fan_in));
      return random.uniform(-bound, bound);
    }
    case Initialiser::Kind::uniform: return random.uniform(-start.size, start.size);
    case Initialiser::Kind::normal: {  // Box and Muller's
      const float radius = std::sqrt(-2 * std::log(1 - random.uniform()));
      return start.size * radius * std::cos(2 * std::numbers::pi_v<float> * random.uniform());
    }
    case Initialiser::Kind::constant: break;
  }
  return start.size;
}

/// How many inputs meet in one output.
int64_t fan_in(const Network& network, const Node& node, const Parameter& parameter) {
  const Parameter& last = network.parameters[node.parameters.back()];
  return parameter.elements() / (last.kind == Parameter::Kind::bias ? last.elements() : parameter.shape.front());
}

}  // namespace

std::vector<Bytes> layer_boundaries(const Network& network) {
  std::vector<Bytes> boundaries = {0};
  for (int layer = 0; layer < network.layer_count(); ++layer) {
    int64_t values = boundaries.back() / static_cast<Bytes>(sizeof(float));
    for (const ParameterId id : network.parameters_of_layer(layer))
      values = checked_product({values + network.parameters[id].elements()});
    boundaries.push_back(values * static_cast<Bytes>(sizeof(float)));
  }
  return boundaries;
}

Weights initial_weights(const Network& network, uint64_t seed) {
  Weights weights = {ParameterValues(network.parameters.size())};
  for (int layer = 0; layer < network.layer_count(); ++layer) {
    Random random(seed, Draw::weights, layer);
    for (TensorId node = network.layers[layer].first; node <= network.layers[layer].output; ++node) {
      for (const ParameterId id : network.nodes[node].parameters) {
        if (!weights.values[id].empty()) continue;
        const Parameter& parameter = network.parameters[id];
        const int64_t inputs = fan_in(network, network.nodes[node], parameter);
        weights.values[id].resize(parameter.elements());
        for (float& value : weights.values[id]) value = draw(random, parameter.initialiser, inputs);
      }
    }
  }
  return weights;
}

}  // namespace snugnet
