#pragma once

#include <deque>
#include <future>

#include "train/checkpoints.hpp"
#include "train/device_weights.hpp"

namespace snugnet {

/// Saves a run's checkpoints in the background and in order, so that the device waits only for a copy.
class CheckpointWriter {
 public:
  using OnSave = std::function<void(const Path&)>;

  /// The references must outlive the writer. `weights` are those that the run starts from. `state` gives the optimiser
  /// and the seed. It rehearses a save, and so takes all its memory now.
  CheckpointWriter(const Checkpoints& checkpoints, const Network& network, Executor& executor, Weights weights,
                   TrainingState state, OnSave on_save);

  /// Starts to save what is due at this iteration. A run that is stopping names a file to go on from.
  void take(int64_t iteration, uint64_t images_seen, int64_t updates, const std::optional<Path>& stop_file);
  /// Waits until the weights that were taken are known to be finite. Throws if they are not.
  void check_taken();
  /// Starts to save the weights that were taken last under one more tag.
  void save_as(std::string_view tag);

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
  void write_average(const Path& file) const;
  void write_with_state(const Path& file) const;

  const Checkpoints& checkpoints_;
  const Network& network_;
  Executor& executor_;
  OnSave on_save_;
  Snapshot snapshot_;  // these three are the background's while anything is pending
  Weights weights_;
  TrainingState state_;
  std::deque<Pending> pending_;  // last, as its end waits for the work that uses the rest
};

/// The state that was saved with these very weights, if any. Warns of one that was saved with others. If the file
/// is this run's `own` to replace, a save of it that was cut short is finished.
std::optional<TrainingState> read_state_beside(const Path& file, const Network& network, const Weights& weights,
                                               bool own, const Warn& warn);

}  // namespace snugnet
