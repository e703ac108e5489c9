#pragma once

#include "graph/recipe.hpp"
#include "graph/weights.hpp"
#include "maths/optimiser.hpp"

namespace snugnet {

/// All but the weights that a run needs to go on as if it had never stopped. Every random draw, and the place in the
/// schedule, follow from the seed and the images that the weights have seen.
struct TrainingState {
  Method method = Method::sgd;
  uint64_t seed = 0;
  int64_t updates = 0;  // since the optimiser started from zero
  LossScale loss_scale;

  // Empty where the run keeps none.
  ParameterValues velocity, squares, average;
};

}  // namespace snugnet
