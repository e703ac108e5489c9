#pragma once

#include <optional>

#include "train/device_inference.hpp"
#include "train/run_keeper.hpp"

namespace snugnet {

/// Scores a run's weights on the validation set, and has the best saved.
class Validation {
 public:
  /// The references must outlive this object.
  Validation(const Preflight& ready, const TrainRequest& request, Executor& executor, Workers& workers);

  /// A run that goes on must beat its `_best`, or a worse one would replace that. This overwrites the arena's weights.
  void recall_best();

  /// Of the arena's weights, which the keeper has taken. With `again`, an earlier start may have done so already.
  void run(int64_t iteration, RunKeeper& keeper, bool again);

  const std::optional<EvalResult>& latest() const { return latest_; }
  const std::optional<BestWeights>& best() const { return best_; }

 private:
  EvalResult score(bool votes, bool analyses);

  const Preflight& ready_;
  const TrainRequest& request_;
  Executor& executor_;
  DeviceInference inference_;
  std::optional<EvalResult> latest_;
  std::optional<BestWeights> best_;
};

}  // namespace snugnet
