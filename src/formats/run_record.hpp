#pragma once

#include "formats/model_file.hpp"

namespace snugnet {

/// What a run is, and how far it had come when it saved some weights.
struct RunRecord {
  ModelSource model;               // its name has no folder
  std::vector<std::string> names;  // of the classes or joints; empty if the data gave none
  int64_t iteration = 0;
  int64_t batch = 1;
  int64_t mini_batch = 1;
  std::vector<uint64_t> image_marks;  // of the training set
  bool held_out = false;              // whether its validation set was taken from the training images

  bool operator==(const RunRecord&) const = default;
};

std::string to_json(const RunRecord& record);

/// Nothing unless it is a whole record, with a valid model.
std::optional<RunRecord> parse_run_record(std::string_view json);

}  // namespace snugnet
