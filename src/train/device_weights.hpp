#pragma once

#include "graph/training_state.hpp"
#include "runtime/executor.hpp"

namespace snugnet {

/// Puts the weights and the state into the arena, in its layout. Where the state has nothing, the optimiser starts
/// from zero and the moving average from the weights.
void upload_weights(Executor& executor, const Weights& weights, const TrainingState& state = {});

/// Gives every rank the leader's weights and state. Where gradients are added straight into the momentum, only the
/// leader keeps that, as in data_parallel_step().
void share_weights(Executor& executor, Team& team);

/// A plain copy of all that training changes. Putting it in order takes far longer, and needs no device.
class Snapshot {
 public:
  /// Takes its memory now, so that the device never waits for the system to find pages. The step must outlive it.
  explicit Snapshot(const Step& step);

  void take(Executor& executor);

  /// Overwrites the parameters that the step changes, and the state's vectors and loss scale. `weights` must be the
  /// ones that were uploaded, or of their shape. Throws Error if a value is not finite, so that it never replaces a
  /// checkpoint.
  void unpack(Weights& weights, TrainingState& state) const;

 private:
  struct Vectors {
    std::vector<float> values, velocity, squares, average;
    std::vector<uint16_t> rounded, remainders;  // of a weight in bf16, which comes before `values`

    std::vector<float> all_values() const;
  };

  /// Calls use(view, copy) for each vector that the step has.
  template <class Use>
  void for_each_vector(const Use& use);

  const Step& step_;
  std::vector<Vectors> buckets_;
  LossScale loss_scale_;
};

/// How many updates fp16 training has skipped because a gradient overflowed.
int64_t skipped_updates(Executor& executor);

}  // namespace snugnet
