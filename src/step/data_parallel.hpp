#pragma once

#include "step/step.hpp"

namespace snugnet {

/// A training step for one of several ranks, which all-reduce their gradients before each update.
Step data_parallel_step(Step step, int ranks, bool leads);

}  // namespace snugnet
