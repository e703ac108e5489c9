#pragma once

#include "api/snugnet.hpp"
#include "train/settings.hpp"

namespace snugnet {

/// A whole run, alone or as one of several ranks. The Preflight reads, plans and checks; the Job takes the memory;
/// and the TrainingLoop trains, validates and saves.
TrainResult run_training(const TrainRequest& request, RunSettings settings);

}  // namespace snugnet
