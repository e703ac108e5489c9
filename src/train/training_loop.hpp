#pragma once

#include <optional>

#include "train/run_keeper.hpp"
#include "train/trainer.hpp"
#include "train/validation.hpp"

namespace snugnet {

/// Trains from one checkpoint or validation to the next, until the run ends or is asked to stop.
struct TrainingLoop {
  const TrainRequest& request;
  const Preflight& ready;
  Trainer& trainer;
  RunKeeper& keeper;
  Validation& validation;
  Team* team = nullptr;  // whose other ranks are told each stop

  struct Outcome {
    int64_t iteration = 0;
    std::optional<Path> stop_file;  // to go on from, if it was stopped
    double first_loss = 0;
    Progress latest;
  };

  /// When it returns, every file has been written.
  Outcome run() const;
};

}  // namespace snugnet
