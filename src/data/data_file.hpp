#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"

namespace snugnet {

/// A Darknet .data file, with its paths resolved.
struct DataFile {
  Path path;
  std::optional<Path> train;  // lists of images
  std::optional<Path> valid;
  std::vector<std::string> names;          // one for each class; "class 3" where no names file is given
  Path backup;                             // the folder for checkpoints
  std::optional<int64_t> save_every;       // `saveweights`
  std::optional<int64_t> save_last_every;  // `savelast`
};

/// Refuses class counts that differ between the model, the .data file and its names file.
DataFile read_data_file(const Path& path, int64_t model_classes, const Warn& warn);

std::vector<std::string> read_names(const Path& path);

}  // namespace snugnet
