#include "step/parameters.hpp"

#include "step/storage.hpp"

namespace snugnet {
namespace {

Parameters convolution_parameters(Step& step, int layer, const Convolution& convolution, const Shape& filter,
                                  int64_t filters, bool trained) {
  const Buffer weights = {Role::weights, Lifetime::run, 0, layer};
  const Buffer state = {Role::optimiser, Lifetime::run, 0, layer};
  const bool half = is_half(step.target.precision);
  const int64_t kernel_length =
      trained || !half ? checked_product({filters, filter.height, filter.width, filter.channels}) : 0;
  const int64_t length = kernel_length + (convolution.batch_norm ? 2 : 1) * filters;
  const View values = step.add_vector(weights, DataType::fp32, length);

  Parameters parameters;
  parameters.kernel =
      half ? step.add_tensor(weights, step.target.precision, filters, filter) : values.reshaped(filters, filter);
  parameters.bias = values.range(kernel_length, filters);
  if (convolution.batch_norm) {
    const View rolling = step.add_vector(weights, DataType::fp32, 2 * filters);
    parameters.scale = values.range(kernel_length + filters, filters);
    parameters.rolling_mean = rolling.range(0, filters);
    parameters.rolling_variance = rolling.range(filters, filters);
  }
  if (trained) {
    parameters.values = values;
    parameters.velocity = step.add_vector(state, DataType::fp32, length);
    // A gradient that may yet prove to have overflowed must stay out of the momentum.
    parameters.gradient =
        scales_loss(step.target) ? step.add_vector(state, DataType::fp32, length) : parameters.velocity;
  }
  return parameters;
}

}  // namespace

void add_parameters(Step& step, const Network& network, int fixed_layers) {
  const Shapes shapes = stored_shapes(network, network.input.size(), step.target);
  step.parameters.resize(network.layers.size());
  for (int index = 0; index < network.layer_count(); ++index) {
    const Layer& layer = network.layers[index];
    if (const auto* convolution = std::get_if<Convolution>(&layer.operation)) {
      const Size window = convolution->window.size;
      const Shape filter = {shapes[layer.inputs.front()].channels / convolution->groups, window.height, window.width};
      step.parameters[index] =
          convolution_parameters(step, index, *convolution, filter, shapes[index].channels, index >= fixed_layers);
    }
  }
}

}  // namespace snugnet
