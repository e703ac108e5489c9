#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

namespace snugnet::darknet {

/// What the files of `detector valid` call each image. No two images share an id.
struct ImageIds {
  /// The file's name without its ending. Where two of those are alike, all have as much of their paths as tells them
  /// apart.
  std::map<std::filesystem::path, std::string> names;
  /// The number after the last _, as in COCO's names. Empty unless each image has one of its own.
  std::map<std::filesystem::path, int64_t> numbers;

  explicit ImageIds(std::span<const std::filesystem::path> images);
};

}  // namespace snugnet::darknet
