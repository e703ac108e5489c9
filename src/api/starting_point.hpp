#pragma once

#include "api/snugnet.hpp"
#include "graph/training_state.hpp"
#include "train/checkpoints.hpp"

namespace snugnet {

/// Where a run begins. Not public.
struct StartingPoint {
  Weights weights;
  TrainingState state;  // its vectors are empty unless they were saved
  int64_t iterations_done = 0;
  bool continues = false;    // an earlier run, whose "best" it must beat
  bool spares_last = false;  // there is a "last" that it does not go on from
};

/// The last checkpoint if the request resumes, or else its weights, or else random ones. Throws InputError.
StartingPoint find_starting_point(const TrainRequest& request, const Options& options, const Model& model,
                                  const Checkpoints& checkpoints);

}  // namespace snugnet
