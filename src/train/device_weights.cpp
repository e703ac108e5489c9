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

/// Calls pair(host value, device index) for a vector that is laid out as the parameters' `values`.
template <class AnyLayerWeights, class Pair>
void pair_trained_values(const Parameters& parameters, AnyLayerWeights& layer, const Pair& pair) {
  if (parameters.kernel) {
    pair_kernel_values(layer, parameters.kernel,
                       [&](int64_t host, int64_t device) { pair(layer.kernel[host], device); });
  }
  for (const auto& [view, block] : {std::pair(parameters.bias, &layer.bias), {parameters.scale, &layer.scale}}) {
    int64_t device = (view.offset - parameters.values.offset) / size_of(DataType::fp32);
    for (auto& value : *block) pair(value, device++);
  }
}

/// False if the state has nothing for the layer.
bool upload_saved(Executor& executor, const Parameters& parameters, const View& to, std::span<const LayerWeights> saved,
                  size_t layer) {
  if (layer >= saved.size() || saved[layer].bias.empty()) return false;
  std::vector<float> values(to.elements());
  pair_trained_values(parameters, saved[layer], [&](float value, int64_t device) { values[device] = value; });
  executor.write(to, values);
  return true;
}

void upload_state(Executor& executor, const Parameters& parameters, const TrainingState& state, size_t layer) {
  if (parameters.gradient && parameters.gradient != parameters.velocity)
    write_padded(executor, parameters.gradient, {});
  for (const auto& [view, saved] :
       {std::pair(parameters.velocity, &state.velocity), {parameters.squares, &state.squares}}) {
    if (view && !upload_saved(executor, parameters, view, *saved, layer)) write_padded(executor, view, {});
  }
  if (parameters.average && !upload_saved(executor, parameters, parameters.average, state.average, layer))
    executor.write(parameters.average, executor.read(parameters.values));
}

void check_finite(std::span<const float> values) {
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return;
  throw Error("some weights are no longer finite numbers, so training has diverged",
              "Lower learning_rate or raise burn_in. Checkpoints from before are untouched.");
}

/// Gives `layer` the kernel, bias and scale in a copy of such a vector, shaped as those of `like`, if there is a copy.
void put_in_host_order(const Parameters& parameters, std::span<const float> copy, const LayerWeights& like,
                       LayerWeights& layer) {
  if (copy.empty()) return;
  check_finite(copy);
  for (const auto block : {&LayerWeights::kernel, &LayerWeights::bias, &LayerWeights::scale})
    (layer.*block).resize((like.*block).size());
  pair_trained_values(parameters, layer, [&](float& value, int64_t device) { value = copy[device]; });
}

LossScale read_loss_scale(Executor& executor) {
  LossScale scale;
  if (const View& view = executor.step().loss_scale) executor.download(view, &scale);
  executor.wait();
  return scale;
}

}  // namespace

void upload_weights(Executor& executor, const Weights& weights, const TrainingState& state) {
  const Step& step = executor.step();
  for (size_t index = 0; index < step.parameters.size(); ++index) {
    const Parameters& parameters = step.parameters[index];
    const LayerWeights& layer = weights.layers[index];
    if (!parameters.bias || parameters.shared) continue;
    if (parameters.kernel) upload_kernel(executor, parameters, layer);
    write_padded(executor, parameters.bias, layer.bias);
    if (parameters.scale) {
      write_padded(executor, parameters.scale, layer.scale);
      write_padded(executor, parameters.rolling_mean, layer.mean);
      write_padded(executor, parameters.rolling_variance, layer.variance);
    }
    upload_state(executor, parameters, state, index);
  }
  if (step.loss_scale) {
    executor.upload(step.loss_scale, &state.loss_scale);
    executor.wait();
  }
}

void share_weights(Executor& executor, Team& team) {
  const Step& step = executor.step();
  const bool leads = team.rank().leads();
  for (size_t index = 0; index < step.buffers.size(); ++index) {
    const Buffer& buffer = step.buffers[index];
    if (buffer.lifetime != Lifetime::run || (buffer.role != Role::weights && buffer.role != Role::optimiser)) continue;
    const View whole = {static_cast<BufferId>(index), 0, DataType::uint8, 1, {buffer.bytes, 1, 1}, buffer.bytes};
    std::vector<std::byte> bytes(buffer.bytes);
    executor.download(whole, bytes.data());
    executor.wait();
    team.broadcast(bytes);
    executor.upload(whole, bytes.data());
    executor.wait();
  }
  for (const Parameters& parameters : step.parameters) {
    if (parameters.gradient && !leads) write_padded(executor, parameters.gradient, {});
  }
}

template <class Use>
void Snapshot::for_each_vector(const Use& use) {
  for (size_t index = 0; index < layers_.size(); ++index) {
    const Parameters& parameters = step_.parameters[index];
    if (!parameters.values || parameters.shared) continue;
    Vectors& copies = layers_[index];
    for (const auto& [view, copy] : {std::pair(parameters.values, &copies.values),
                                     {parameters.rolling_mean, &copies.mean},
                                     {parameters.rolling_variance, &copies.variance},
                                     {parameters.velocity, &copies.velocity},
                                     {parameters.squares, &copies.squares},
                                     {parameters.average, &copies.average}}) {
      if (view) use(view, *copy);
    }
  }
}

Snapshot::Snapshot(const Step& step) : step_(step), layers_(step.parameters.size()) {
  for_each_vector([](const View& view, std::vector<float>& copy) {
    ensure(view.type == DataType::fp32 && view.packed(), "what training changes is kept in fp32");
    copy.resize(view.elements());
  });
}

void Snapshot::take(Executor& executor) {
  for_each_vector([&](const View& view, std::vector<float>& copy) { executor.download(view, copy.data()); });
  loss_scale_ = read_loss_scale(executor);
}

void Snapshot::unpack(Weights& weights, TrainingState& state) const {
  state.loss_scale = loss_scale_;
  for (auto* kept : {&state.velocity, &state.squares, &state.average}) kept->resize(layers_.size());
  for (size_t index = 0; index < layers_.size(); ++index) {
    const Vectors& copies = layers_[index];
    if (copies.values.empty()) continue;
    const Parameters& parameters = step_.parameters[index];
    LayerWeights& layer = weights.layers[index];
    put_in_host_order(parameters, copies.values, layer, layer);
    for (const auto& [copy, block] : {std::pair(&copies.mean, &layer.mean), {&copies.variance, &layer.variance}}) {
      check_finite(*copy);
      block->assign(copy->begin(), copy->begin() + std::ssize(layer.scale));
    }
    put_in_host_order(parameters, copies.velocity, layer, state.velocity[index]);
    put_in_host_order(parameters, copies.squares, layer, state.squares[index]);
    put_in_host_order(parameters, copies.average, layer, state.average[index]);
  }
}

int64_t skipped_updates(Executor& executor) { return read_loss_scale(executor).skipped; }

}  // namespace snugnet
