#pragma once

#include <deque>
#include <future>

#include "formats/run_record.hpp"
#include "train/device_weights.hpp"

namespace snugnet {

/// Saves a run's checkpoints in the background and in order, so that the device waits only for a copy.
class CheckpointWriter {
 public:
  using OnSave = std::function<void(const Path&)>;

  /// The references must outlive the writer. `weights` are those that the run starts from. `state` gives the optimiser
  /// and the seed. It rehearses a save, and so takes all its memory now.
  CheckpointWriter(const Network& network, Executor& executor, Weights weights, TrainingState state, RunRecord record,
                   OnSave on_save);

  /// Copies the run off the device, as it is after this iteration.
  void take(int64_t iteration, int64_t updates);
  /// Waits until the weights that were taken are known to be finite. Throws if they are not.
  void check_taken();

  // Each starts to save what was taken last, with a state that says what run it is from.
  void save(const Path& file);
  void save_with_optimiser(const Path& file);
  void save_average(const Path& file);

  /// Reports the files that are done. Throws the failure of one, after which no other is written.
  void poll();
  /// The same, after waiting for all.
  void finish();

 private:
  struct Pending {
    std::optional<Path> file;
    std::shared_future<void> done;
  };

  void take_snapshot();
  void queue(std::optional<Path> file, std::function<void()> work);
  void write_without_optimiser(const Path& file, const Weights& weights) const;

  const Network& network_;
  Executor& executor_;
  OnSave on_save_;
  Snapshot snapshot_;  // these four are the background's while anything is pending
  Weights weights_;
  TrainingState state_;
  RunRecord record_;
  std::deque<Pending> pending_;  // last, as its end waits for the work that uses the rest
};

}  // namespace snugnet
