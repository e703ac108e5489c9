#pragma once

#include "graph/weights.hpp"
#include "runtime/executor.hpp"

namespace snugnet {

/// Puts the weights into the arena, in its layout, and starts the optimiser afresh.
void upload_weights(Executor& executor, const Weights& weights);

/// Overwrites the layers that the step trains. `weights` must be the ones that were uploaded, or of their shape.
/// Throws Error if a value is not finite, so that such weights never replace a checkpoint.
/// `averaged` takes their moving average, which the recipe must keep.
void download_weights(Executor& executor, Weights& weights, bool averaged = false);

/// How many updates fp16 training has skipped because a gradient overflowed.
int64_t skipped_updates(Executor& executor);

}  // namespace snugnet
