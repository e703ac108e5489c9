#include "train/checkpoint_writer.hpp"

#include "formats/darknet_weights.hpp"
#include "formats/state_file.hpp"

namespace snugnet {
namespace {

// Two files cannot be replaced at once. So the new state waits under a second name until its weights are in place,
// and at every moment one of the two states belongs to the weights on the disk.
Path waiting_state_of(const Path& weights) { return state_of_checkpoint(weights) += ".next"; }

}  // namespace

CheckpointWriter::CheckpointWriter(const Checkpoints& checkpoints, const Network& network, Executor& executor,
                                   Weights weights, TrainingState state, OnSave on_save)
    : checkpoints_(checkpoints),
      network_(network),
      executor_(executor),
      on_save_(std::move(on_save)),
      snapshot_(executor.step()),
      weights_(std::move(weights)),
      state_(std::move(state)) {
  take_snapshot();
}

void CheckpointWriter::take_snapshot() {
  snapshot_.take(executor_);
  queue(std::nullopt, [this] { snapshot_.unpack(weights_, state_); });
}

void CheckpointWriter::take(int64_t iteration, uint64_t images_seen, int64_t updates,
                            const std::optional<Path>& stop_file) {
  finish();
  state_.updates = updates;
  weights_.images_seen = images_seen;
  take_snapshot();
  const bool resumable = stop_file || checkpoints_.last_due(iteration);
  if (const Path file = checkpoints_.file("ema"); resumable && checkpoints_.averages(iteration))
    queue(file, [this, file] { write_average(file); });
  for (const std::string& tag : checkpoints_.tags_due(iteration)) save_as(tag);
  // After the others: a run that is killed among them comes this way again.
  if (const Path file = stop_file.value_or(checkpoints_.file("last")); resumable)
    queue(file, [this, file] { write_with_state(file); });
}

void CheckpointWriter::check_taken() {
  if (!pending_.empty() && !pending_.front().file) pending_.front().done.get();
}

void CheckpointWriter::save_as(std::string_view tag) {
  const Path file = checkpoints_.file(tag);
  queue(file, [this, file] { write_darknet_weights(file, network_, weights_); });
}

void CheckpointWriter::poll() {
  while (!pending_.empty() && pending_.front().done.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    const Pending first = pending_.front();
    first.done.get();
    pending_.pop_front();
    if (first.file && on_save_) on_save_(*first.file);
  }
}

void CheckpointWriter::finish() {
  if (!pending_.empty()) pending_.back().done.wait();
  poll();
}

void CheckpointWriter::queue(std::optional<Path> file, std::function<void()> work) {
  const std::shared_future<void> before = pending_.empty() ? std::shared_future<void>() : pending_.back().done;
  auto in_turn = [before, work = std::move(work)] {
    if (before.valid()) before.get();
    work();
  };
  pending_.push_back({std::move(file), std::async(std::launch::async, std::move(in_turn))});
}

void CheckpointWriter::write_average(const Path& file) const {
  Weights averaged = weights_;
  for (size_t index = 0; index < averaged.layers.size(); ++index) {
    const LayerWeights& average = state_.average[index];
    if (average.bias.empty()) continue;
    LayerWeights& layer = averaged.layers[index];
    layer.kernel = average.kernel;
    layer.bias = average.bias;
    layer.scale = average.scale;
  }
  write_darknet_weights(file, network_, averaged);
}

void CheckpointWriter::write_with_state(const Path& file) const {
  const Path waiting = waiting_state_of(file);
  write_state_file(waiting, state_, darknet_weights_checksum(network_, weights_));
  write_darknet_weights(file, network_, weights_);
  rename_file(waiting, state_of_checkpoint(file));
}

std::optional<TrainingState> read_state_beside(const Path& file, const Network& network, const Weights& weights,
                                               bool own, const Warn& warn) {
  const Path settled = state_of_checkpoint(file);
  const Path waiting = waiting_state_of(file);
  if (!exists(settled) && !exists(waiting)) return std::nullopt;
  const uint32_t checksum = darknet_weights_checksum(network, weights);
  if (auto state = exists(waiting) ? read_state_file(waiting, network, checksum) : std::nullopt) {
    if (own) rename_file(waiting, settled);  // before the next save takes its name
    return state;
  }
  if (auto state = exists(settled) ? read_state_file(settled, network, checksum) : std::nullopt) return state;
  warn(located({settled.string()}, "this state was saved with other weights, so the optimiser starts afresh"));
  return std::nullopt;
}

}  // namespace snugnet
