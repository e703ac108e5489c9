#pragma once

// Where the parts of a downloaded data set lie. Finding that out reads no label.

#include <string>
#include <vector>

#include "tasks/detection/label_files.hpp"

namespace snugnet {

inline constexpr int64_t most_layout_classes = 100'000;

struct Layout {
  enum class Format : uint8_t { yolo, voc, coco };

  Format format = Format::yolo;
  std::string_view kind;  // for people: "Pascal VOC"
  Path root;

  /// Folders, lists or COCO's files. A data set that is all one has only `training`.
  std::vector<Path> training, validation;
  std::vector<Path> other_splits;    // folders that may lie under `training`, but are no part of it
  std::optional<Path> listed_by_id;  // the folder of the images, if the lists hold VOC's ids in place of paths

  std::vector<std::string> names;  // if a file lists the classes
  FindLabels find_labels;
  Unlabelled unlabelled = Unlabelled::left_out;
  LabelDialect dialect = {.is_export = true};
};

/// `data` is a folder, a data.yaml or a COCO JSON. Throws InputError if it is in no known layout, or could be two data
/// sets. Without `trains`, a training set may be lacking.
Layout find_layout(const Path& data, bool trains, const Audit& audit);

/// Whether the folder holds anything that find_layout() would take for labels of boxes.
bool holds_boxes(const Path& folder);

/// "." for a path that has no folder.
Path folder_of(const Path& path);

}  // namespace snugnet
