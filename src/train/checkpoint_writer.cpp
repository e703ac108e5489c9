#include "train/checkpoint_writer.hpp"

#include "train/saved_states.hpp"

namespace snugnet {

CheckpointWriter::CheckpointWriter(const Network& network, Executor& executor, Weights weights, TrainingState state,
                                   RunRecord record, OnSave on_save)
    : network_(network),
      executor_(executor),
      on_save_(std::move(on_save)),
      snapshot_(executor.step()),
      weights_(std::move(weights)),
      state_(std::move(state)),
      record_(std::move(record)) {
  take_snapshot();
}

void CheckpointWriter::take_snapshot() {
  snapshot_.take(executor_);
  queue(std::nullopt, [this] { snapshot_.unpack(weights_, state_); });
}

void CheckpointWriter::take(int64_t iteration, int64_t updates) {
  finish();
  state_.updates = updates;
  record_.iteration = iteration;
  weights_.images_seen = iteration * record_.batch;
  take_snapshot();
}

void CheckpointWriter::check_taken() {
  if (!pending_.empty() && !pending_.front().file) pending_.front().done.get();
}

void CheckpointWriter::save(const Path& file) {
  queue(file, [this, file] { write_without_optimiser(file, weights_); });
}

void CheckpointWriter::save_with_optimiser(const Path& file) {
  queue(file, [this, file] { write_checkpoint(file, network_, weights_, state_, record_); });
}

void CheckpointWriter::save_average(const Path& file) {
  queue(file, [this, file] {
    Weights averaged = weights_;
    for (size_t id = 0; id < averaged.values.size(); ++id) {
      if (!state_.average[id].empty()) averaged.values[id] = state_.average[id];
    }
    write_without_optimiser(file, averaged);
  });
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

void CheckpointWriter::write_without_optimiser(const Path& file, const Weights& weights) const {
  write_checkpoint(file, network_, weights, {.method = state_.method, .seed = state_.seed}, record_);
}

}  // namespace snugnet
