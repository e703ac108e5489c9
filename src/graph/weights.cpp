#include "graph/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/overloaded.hpp"
#include "maths/random.hpp"

namespace snugnet {
namespace {

float draw(Random& random, const Start& start, int64_t fan_in) {
  switch (start.kind) {
    case Start::Kind::by_fan_in: {
      const float bound = std::sqrt(2 / static_cast<float>(fan_in));
      return random.uniform(-bound, bound);
    }
    case Start::Kind::uniform: return random.uniform(-start.size, start.size);
    case Start::Kind::normal: {  // Box and Muller's
      const float radius = std::sqrt(-2 * std::log(1 - random.uniform()));
      return start.size * radius * std::cos(2 * std::numbers::pi_v<float> * random.uniform());
    }
    case Start::Kind::constant: break;
  }
  return start.size;
}

}  // namespace

std::optional<Filters> filters_of(const Network& network, const Shapes& shapes, int layer) {
  const Shape input = shapes[network.layers[layer].inputs.front()];
  const int64_t channels = shapes[layer].channels;
  using Found = std::optional<Filters>;
  const Overloaded filters = {
      [&](const Convolution& convolution) -> Found {
        const auto [height, width] = convolution.window.size;
        return Filters{channels, {input.channels / convolution.groups, height, width}, convolution.batch_norm};
      },
      [&](const Connected& connected) -> Found {
        return Filters{channels, input, connected.batch_norm};
      },
      [&](const LocalFilter& local) -> Found {
        return Filters{values_in(input), {1, local.size, local.size}};
      },
      [&](const BatchNorm&) -> Found {
        return Filters{channels, {}, true};
      },
      [](const auto&) -> Found { return std::nullopt; }};
  return std::visit(filters, network.layers[layer].operation);
}

std::vector<WeightCounts> weight_counts(const Network& network) {
  const Shapes shapes = infer_shapes(network);
  std::vector<WeightCounts> counts(network.layers.size());
  int64_t total = 0;
  for (int layer = 0; layer < network.layer_count(); ++layer) {
    const std::optional<Filters> filters = filters_of(network, shapes, layer);
    if (!filters || network.layers[layer].shares_with) continue;
    counts[layer] = {checked_product({filters->count, values_in(filters->kernel)}), filters->count,
                     filters->batch_norm ? filters->count : 0};
    total = checked_product({total + counts[layer].stored()});  // callers add them up unchecked
  }
  return counts;
}

bool uses_batch_norm(const Network& network) {
  return std::ranges::any_of(weight_counts(network), [](const WeightCounts& counts) { return counts.batch_norm > 0; });
}

int64_t parameter_count(const Network& network) {
  int64_t total = 0;
  for (const WeightCounts& count : weight_counts(network)) total += count.trained();
  return total;
}

Weights initial_weights(const Network& network, uint64_t seed) {
  Weights weights;
  for (const WeightCounts& count : weight_counts(network)) {
    Random random(seed, Draw::weights, weights.layers.size());
    const Start start = network.layers[weights.layers.size()].start;
    LayerWeights& layer = weights.layers.emplace_back();
    if (count.bias == 0) continue;
    layer.kernel.resize(count.kernel);
    for (float& value : layer.kernel) value = draw(random, start, count.kernel / count.bias);
    layer.bias.assign(count.bias, 0);
    layer.scale.assign(count.batch_norm, 1);
    layer.mean.assign(count.batch_norm, 0);
    layer.variance.assign(count.batch_norm, 1);
  }
  return weights;
}

}  // namespace snugnet
