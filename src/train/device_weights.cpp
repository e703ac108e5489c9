#include "train/device_weights.hpp"

#include <algorithm>
#include <cmath>

namespace snugnet {
namespace {

/// Calls pair(host index, device index) for each value of a kernel. The device's has channels last, and padding.
template <class Pair>
void pair_kernel_values(const LayerWeights& layer, const View& kernel, const Pair& pair) {
  const int64_t filters = std::ssize(layer.bias);
  const int64_t area = kernel.shape.height * kernel.shape.width;
  const int64_t channels = std::ssize(layer.kernel) / filters / area;
  int64_t host = 0;
  for (int64_t filter = 0; filter < filters; ++filter) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t cell = 0; cell < area; ++cell) pair(host++, (filter * area + cell) * kernel.pitch + channel);
    }
  }
}

/// Calls pair(view, host vector) for each of a layer's per-channel blocks.
template <class AnyLayerWeights, class Pair>
void pair_vectors(const Parameters& parameters, AnyLayerWeights& layer, const Pair& pair) {
  pair(parameters.bias, layer.bias);
  if (!parameters.scale) return;
  pair(parameters.scale, layer.scale);
  pair(parameters.rolling_mean, layer.mean);
  pair(parameters.rolling_variance, layer.variance);
}

View master_kernel(const Parameters& parameters) { return parameters.values.range(0, parameters.kernel.elements()); }

void write_padded(Executor& executor, const View& to, std::vector<float> values) {
  values.resize(to.elements());
  executor.write(to, values);
}

void upload_kernel(Executor& executor, const Parameters& parameters, const LayerWeights& layer) {
  std::vector<float> kernel(parameters.kernel.elements());
  pair_kernel_values(layer, parameters.kernel,
                     [&](int64_t host, int64_t device) { kernel[device] = layer.kernel[host]; });
  executor.write(parameters.kernel, kernel);
  if (parameters.values && is_half(parameters.kernel.type)) executor.write(master_kernel(parameters), kernel);
}

std::vector<float> read_finite(Executor& executor, const View& view) {
  std::vector<float> values = executor.read(view);
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return values;
  throw Error("some weights are no longer finite numbers, so training has diverged",
              "Lower learning_rate or raise burn_in. Checkpoints from before are untouched.");
}

}  // namespace

void upload_weights(Executor& executor, const Weights& weights) {
  const Step& step = executor.step();
  for (size_t index = 0; index < step.parameters.size(); ++index) {
    const Parameters& parameters = step.parameters[index];
    const LayerWeights& layer = weights.layers[index];
    if (!parameters.bias || parameters.shared) continue;
    if (parameters.kernel) upload_kernel(executor, parameters, layer);
    pair_vectors(parameters, layer,
                 [&](const View& view, const auto& values) { write_padded(executor, view, values); });
    for (const View& state : {parameters.velocity, parameters.gradient, parameters.squares}) {
      if (state) write_padded(executor, state, {});
    }
    if (parameters.average) executor.write(parameters.average, executor.read(parameters.values));
  }
  if (step.loss_scale) {
    const LossScale fresh;
    executor.upload(step.loss_scale, &fresh);
    executor.wait();
  }
}

void download_weights(Executor& executor, Weights& weights, bool averaged) {
  for (size_t index = 0; index < weights.layers.size(); ++index) {
    const Parameters& parameters = executor.step().parameters[index];
    LayerWeights& layer = weights.layers[index];
    if (!parameters.values || parameters.shared) continue;
    const auto read = [&](View view) {
      if (averaged && view.buffer == parameters.values.buffer) view.buffer = parameters.average.buffer;
      return read_finite(executor, view);
    };
    if (parameters.kernel) {
      const std::vector<float> kernel = read(master_kernel(parameters));
      pair_kernel_values(layer, parameters.kernel,
                         [&](int64_t host, int64_t device) { layer.kernel[host] = kernel[device]; });
    }
    pair_vectors(parameters, layer, [&](const View& view, auto& values) {
      std::copy_n(read(view).begin(), values.size(), values.begin());
    });
  }
}

int64_t skipped_updates(Executor& executor) {
  LossScale scale;
  if (const View& view = executor.step().loss_scale) executor.download(view, &scale);
  executor.wait();
  return scale.skipped;
}

}  // namespace snugnet
