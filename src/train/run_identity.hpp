#pragma once

// Whether a checkpoint belongs to the run that a command describes.

#include "formats/run_record.hpp"
#include "tasks/data_sets.hpp"

namespace snugnet {

/// As it is before its first iteration.
RunRecord record_of(const ModelSource& source, const Recipe& recipe, const DataSets& data);

/// Each field is empty where the two agree.
struct RunDifferences {
  std::string kind;                     // another graph or other data
  std::string shape;                    // another batch or input size, which `undo` takes back
  std::vector<std::string> shape_keys;  // the settings that differ in that
  std::string undo;                     // options
  std::string settings;                 // the learning rate, augmentation and the like

  RunDifferences() = default;
  RunDifferences(const RunRecord& stored, const ModelSource& source, const Model& model, const DataSets& data);
};

}  // namespace snugnet
