#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "data/audit.hpp"
#include "data/written_path.hpp"

namespace snugnet {

struct Lists {
  bool train = false;
  bool valid = false;

  bool operator==(const Lists&) const = default;
};

/// The folder for checkpoints, where nothing names one.
inline constexpr const char* usual_backup = "backup";

/// A Darknet .data file, with its paths resolved.
struct DataFile {
  Path path;
  std::optional<Path> train;  // lists of images
  std::optional<Path> valid;
  std::vector<std::string> names;          // one for each class; "class 3" where no names file is given
  Path backup;                             // the folder for checkpoints
  std::optional<int64_t> save_every;       // `saveweights`
  std::optional<int64_t> save_last_every;  // `savelast`
  std::optional<Path> names_file;
  std::vector<std::string> labels;  // a classifier's: the part of an image's path that gives each class
  std::optional<int64_t> top;       // how many of a classifier's best guesses count
  Path results = "results";         // where `detector valid` writes, and in which format
  std::string eval;
  std::optional<Path> labels_file;
  Lists lost;  // those that it names in vain

  // Only for a data set's folder.
  bool decides_classes = false;  // the model's heads follow `names`
  bool holds_out = false;        // the validation set was taken from the training images

  bool operator==(const DataFile&) const = default;
};

/// Reports class counts that differ between the model, the .data file and its names file, and then takes the largest.
/// A list that is not there stays empty: that is a fault if it is `needed`, and otherwise a warning. With 0 for
/// `model_classes`, the files have their own way. Throws InputError if the file makes no sense.
DataFile read_data_file(const Path& path, int64_t model_classes, const Audit& audit, Lists needed = {},
                        Base base = Base::working_directory);

/// Writes to `data.path`. The lists and the names file are only named.
void write_data_file(const DataFile& data);

/// Adds "class N" for each class that has no name.
std::vector<std::string> with_numbered_rest(std::vector<std::string> names, int64_t classes);

std::vector<std::string> read_names(const Path& path);
void write_names(const Path& path, std::span<const std::string> names);

}  // namespace snugnet
