#include "train/device_weights.hpp"

#include <algorithm>
#include <cmath>

#include "maths/master_weights.hpp"

namespace snugnet {
namespace {

/// Calls pair(host index, device index) for each value of a parameter. The device has channels last, and padding.
template <class Pair>
void pair_values(const PlacedParameter& parameter, const Pair& pair) {
  const View& view = parameter.view;
  const int64_t area = view.shape.height * view.shape.width;
  const int64_t channels = parameter.elements / parameter.filters / area;
  int64_t host = 0;
  for (int64_t filter = 0; filter < parameter.filters; ++filter) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t cell = 0; cell < area; ++cell) pair(host++, (filter * area + cell) * view.pitch + channel);
    }
  }
}

/// No values stand for zeros.
std::vector<float> in_device_order(const PlacedParameter& parameter, std::span<const float> values) {
  std::vector<float> stored(parameter.view.elements());
  if (!values.empty()) pair_values(parameter, [&](int64_t host, int64_t device) { stored[device] = values[host]; });
  return stored;
}

/// `copy` is of one of the bucket's vectors. Without one, `values` stay as they are.
void put_in_host_order(const PlacedParameter& parameter, std::span<const float> copy, std::vector<float>& values) {
  if (copy.empty()) return;
  values.resize(parameter.elements);
  pair_values(parameter, [&](int64_t host, int64_t device) { values[host] = copy[parameter.first + device]; });
}

void write_split(Executor& executor, const Bucket& bucket, std::vector<float> values) {
  std::vector<uint16_t> remainders;
  remainders.reserve(values.size());
  for (float& value : values) {
    const SplitFloat halves = SplitFloat::of(value);
    value = halves.rounded;
    remainders.push_back(halves.remainder);
  }
  executor.upload(bucket.remainders, remainders.data());
  executor.write(bucket.working, values);
}

void upload_parameter(Executor& executor, size_t id, std::span<const float> values, const TrainingState& state) {
  const PlacedParameter& parameter = executor.step().parameters[id];
  const Bucket& bucket = executor.step().buckets[parameter.bucket];
  const std::vector<float> stored = in_device_order(parameter, values);
  const bool is_split = bucket.remainders && parameter.view == bucket.working;
  is_split ? write_split(executor, bucket, stored) : executor.write(parameter.view, stored);
  if (bucket.trains_from == never) return;
  if (parameter.view == bucket.working && !is_split) executor.write(parameter.part_of(bucket.values), stored);

  const auto upload = [&](const View& vector, const ParameterValues& saved, std::span<const float> otherwise = {}) {
    const bool is_saved = id < saved.size() && !saved[id].empty();
    if (vector) executor.write(parameter.part_of(vector), in_device_order(parameter, is_saved ? saved[id] : otherwise));
  };
  if (bucket.gradient != bucket.velocity) upload(bucket.gradient, {});
  upload(bucket.velocity, state.velocity);
  upload(bucket.squares, state.squares);
  upload(bucket.average, state.average, values);
}

void check_finite(std::span<const float> values) {
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return;
  throw Error("some weights are no longer finite numbers, so training has diverged",
              "Lower learning_rate or raise burn_in. Checkpoints from before are untouched.");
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
  for (size_t id = 0; id < step.parameters.size(); ++id) upload_parameter(executor, id, weights.values[id], state);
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
  for (const Bucket& bucket : step.buckets) {
    if (bucket.gradient && !leads) executor.write(bucket.gradient, std::vector<float>(bucket.gradient.elements()));
  }
}

template <class Use>
void Snapshot::for_each_vector(const Use& use) {
  for (size_t index = 0; index < buckets_.size(); ++index) {
    const Bucket& bucket = step_.buckets[index];
    if (bucket.trains_from == never && !bucket.tracks_statistics) continue;
    Vectors& copies = buckets_[index];
    for (const auto& [view, copy] : {std::pair(bucket.values, &copies.values),
                                     {bucket.velocity, &copies.velocity},
                                     {bucket.squares, &copies.squares},
                                     {bucket.average, &copies.average}}) {
      if (view) use(view, *copy);
    }
    if (!bucket.remainders) continue;
    use(bucket.working, copies.rounded);
    use(bucket.remainders, copies.remainders);
  }
}

std::vector<float> Snapshot::Vectors::all_values() const {
  std::vector<float> all(rounded.size() + values.size());
  widen(rounded.data(), DataType::bf16, all.data(), std::ssize(rounded));
  for (size_t index = 0; index < rounded.size(); ++index)
    all[index] = SplitFloat{all[index], remainders[index]}.joined();
  std::ranges::copy(values, all.begin() + std::ssize(rounded));
  return all;
}

Snapshot::Snapshot(const Step& step) : step_(step), buckets_(step.buckets.size()) {
  for_each_vector([]<class Value>(const View& view, std::vector<Value>& copy) {
    ensure(size_of(view.type) == sizeof(Value) && view.packed(), "a vector is copied as it is");
    copy.resize(view.elements());
  });
}

void Snapshot::take(Executor& executor) {
  for_each_vector([&](const View& view, auto& copy) { executor.download(view, copy.data()); });
  loss_scale_ = read_loss_scale(executor);
}

void Snapshot::unpack(Weights& weights, TrainingState& state) const {
  for (const Vectors& copies : buckets_) {
    check_finite(copies.all_values());
    for (const std::vector<float>* copy : {&copies.velocity, &copies.squares, &copies.average}) check_finite(*copy);
  }
  state.loss_scale = loss_scale_;
  for (ParameterValues* kept : {&state.velocity, &state.squares, &state.average}) kept->resize(step_.parameters.size());
  std::vector<float> values;  // of the parameter's bucket
  for (size_t id = 0; id < step_.parameters.size(); ++id) {
    const PlacedParameter& parameter = step_.parameters[id];
    const Vectors& copies = buckets_[parameter.bucket];
    if (id == 0 || step_.parameters[id - 1].bucket != parameter.bucket) values = copies.all_values();
    put_in_host_order(parameter, values, weights.values[id]);
    put_in_host_order(parameter, copies.velocity, state.velocity[id]);
    put_in_host_order(parameter, copies.squares, state.squares[id]);
    put_in_host_order(parameter, copies.average, state.average[id]);
  }
}

int64_t skipped_updates(Executor& executor) { return read_loss_scale(executor).skipped; }

}  // namespace snugnet
