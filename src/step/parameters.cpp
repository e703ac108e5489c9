#include "step/parameters.hpp"

#include "graph/weights.hpp"
#include "step/storage.hpp"

namespace snugnet {
namespace {

Parameters place_weights(Step& step, int layer, const Filters& filters, bool trained) {
  const Buffer weights = {Role::weights, Lifetime::run, 0, layer};
  const auto& [count, shape, batch_norm] = filters;
  const bool half = is_half(step.target.precision);
  const int64_t kernel_length = trained || !half ? checked_product({count, values_in(shape)}) : 0;
  const View values = step.add_vector(weights, DataType::fp32, kernel_length + (batch_norm ? 2 : 1) * count);

  Parameters parameters = {.bias = values.range(kernel_length, count), .values = trained ? values : View{}};
  if (shape != Shape{}) {
    parameters.kernel =
        half ? step.add_tensor(weights, step.target.precision, count, shape) : values.reshaped(count, shape);
  }
  if (batch_norm) {
    const View rolling = step.add_vector(weights, DataType::fp32, 2 * count);
    parameters.scale = values.range(kernel_length + count, count);
    parameters.rolling_mean = rolling.range(0, count);
    parameters.rolling_variance = rolling.range(count, count);
  }
  return parameters;
}

void place_state(Step& step, int layer, const Optimiser& optimiser, Parameters& parameters) {
  const auto vector = [&] {
    return step.add_vector({Role::optimiser, Lifetime::run, 0, layer}, DataType::fp32, parameters.values.elements());
  };
  const bool sgd = optimiser.method == Method::sgd;
  if (optimiser.method != Method::adagrad) parameters.velocity = vector();
  // A gradient that may yet prove to have overflowed must stay out of the momentum.
  parameters.gradient = sgd && !scales_loss(step.target) ? parameters.velocity : vector();
  if (!sgd) parameters.squares = vector();
  if (optimiser.averaging > 0) parameters.average = vector();
}

}  // namespace

void add_parameters(Step& step, const Network& network, int fixed_layers, const Optimiser& optimiser) {
  const Shapes shapes = stored_shapes(network, network.input.size(), step.target);
  step.parameters.resize(network.layers.size());
  for (int layer = 0; layer < network.layer_count(); ++layer) {
    Parameters& parameters = step.parameters[layer];
    if (const std::optional<int> owner = network.layers[layer].shares_with) {
      parameters = step.parameters[*owner];
      parameters.shared = true;
    } else if (const std::optional<Filters> filters = filters_of(network, shapes, layer)) {
      parameters = place_weights(step, layer, *filters, layer >= fixed_layers);
      if (parameters.values) place_state(step, layer, optimiser, parameters);
    }
  }
}

}  // namespace snugnet
