#include "graph/weights.hpp"

#include <cmath>

#include "base/bytes.hpp"
#include "maths/random.hpp"

namespace snugnet {

std::vector<WeightCounts> weight_counts(const Network& network) {
  const Shapes shapes = infer_shapes(network);
  std::vector<WeightCounts> counts;
  for (const Layer& layer : network.layers) {
    WeightCounts& count = counts.emplace_back();
    if (const auto* convolution = std::get_if<Convolution>(&layer.operation)) {
      const int64_t channels = shapes[layer.inputs.front()].channels / convolution->groups;
      const Size window = convolution->window.size;
      count.kernel = checked_product({convolution->filters, channels, window.height, window.width});
      count.bias = convolution->filters;
      count.batch_norm = convolution->batch_norm ? convolution->filters : 0;
    }
  }
  return counts;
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
    LayerWeights& layer = weights.layers.emplace_back();
    if (count.kernel == 0) continue;
    const int64_t fan_in = count.kernel / count.bias;
    const float bound = std::sqrt(2 / static_cast<float>(fan_in));
    layer.kernel.resize(count.kernel);
    for (float& value : layer.kernel) value = random.uniform(-bound, bound);
    layer.bias.assign(count.bias, 0);
    layer.scale.assign(count.batch_norm, 1);
    layer.mean.assign(count.batch_norm, 0);
    layer.variance.assign(count.batch_norm, 1);
  }
  return weights;
}

}  // namespace snugnet
