#pragma once

#include "train/checkpoint_writer.hpp"
#include "train/history.hpp"
#include "train/preflight.hpp"

namespace snugnet {

/// Keeps all of a run's files. Until its first save, an earlier run's stay just as they are.
class RunKeeper {
 public:
  /// The executor must hold the starting weights, which are moved out of `ready`. The references must outlive the
  /// keeper.
  RunKeeper(Preflight& ready, Executor& executor, const TrainRequest& request, const RunSettings& settings);

  History& history() { return history_; }
  CheckpointWriter& writer() { return writer_; }

  /// Whether the run may have ended between its last save and the validation that was due then.
  bool validates_again() const { return validates_again_; }
  /// Whether that validation may still have a `_best` to save.
  bool may_owe_best() const;

  /// Saves what an earlier start of this run may have been killed too soon to save.
  void catch_up();
  /// Saves what is due after this iteration. For a run that is stopping, returns the file to go on from.
  std::optional<Path> save(int64_t iteration, bool stopping);
  /// Saves the weights of the last save() or catch_up() as the best.
  Path save_best();
  /// Writes the page of a run that is complete, unless an earlier start did. A failure is only warned of.
  std::optional<Path> save_report(const std::optional<EvalResult>& scores) const;

  /// Where an earlier run's files went.
  const std::optional<Path>& earlier_run() const { return earlier_run_; }

 private:
  void take_over_folder();
  void copy_back(const Path& weights, const Path& from) const;

  const Preflight& ready_;
  const RunFolder& folder_;
  const Checkpoints& checkpoints_;
  const TrainRequest& request_;
  const RunSettings& settings_;
  int64_t updates_at_start_;
  bool has_average_;
  bool validates_again_;
  bool owns_folder_ = false;
  bool has_last_;
  std::optional<Path> earlier_run_;
  History history_;
  CheckpointWriter writer_;
};

}  // namespace snugnet
