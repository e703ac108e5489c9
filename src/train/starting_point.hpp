#pragma once

#include "api/snugnet.hpp"
#include "formats/model_file.hpp"
#include "graph/training_state.hpp"
#include "hub/pretrained.hpp"
#include "tasks/data_sets.hpp"
#include "train/run_folder.hpp"
#include "train/settings.hpp"

namespace snugnet {

/// Where a run begins.
struct StartingPoint {
  Weights weights;
  TrainingState state;  // its vectors are empty unless they were saved
  int64_t iterations_done = 0;
  bool continues = false;   // the run in the folder, whose metrics it keeps and whose "best" it must beat
  bool displaces = false;   // the folder's files must move aside before it saves
  bool has_record = false;  // of what run its weights are from

  bool in_place() const { return continues && !displaces; }
};

/// All that describes a run. The references must outlive it.
struct RunInputs {
  const TrainRequest& request;
  const RunSettings& settings;
  const ModelSource& source;
  const Model& model;
  const DataSets& data;
  const RunFolder& folder;
  const std::optional<hub::Pretrained>& pretrained;  // for a new run of a built-in model
};

/// The last checkpoint if the request resumes, or else its weights, or else random ones after any pretrained backbone.
/// Throws InputError.
StartingPoint find_starting_point(const RunInputs& run);

}  // namespace snugnet
