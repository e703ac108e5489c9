#pragma once

#include "train/device_weights.hpp"

namespace snugnet::testing {

/// Overwrites the layers that the executor's step trains.
inline void download_weights(Executor& executor, Weights& weights) {
  Snapshot snapshot(executor.step());
  snapshot.take(executor);
  TrainingState unwanted;
  snapshot.unpack(weights, unwanted);
}

}  // namespace snugnet::testing
