#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "maths/box.hpp"

namespace snugnet {

struct DetectionSetRules {
  int64_t classes = 0;
  Path data_folder;                   // the last place to look for a listed image
  bool allow_missing_labels = false;  // --allow-missing-labels: such images count as background
};

/// The images of a list, and their boxes.
class DetectionSet {
 public:
  /// Reads the list and every label file, and checks that every image exists. Throws InputError.
  DetectionSet(const Path& list, const DetectionSetRules& rules, const Warn& warn);

  int64_t size() const;
  Path image_path(int64_t index) const;
  std::span<const Truth> truths(int64_t index) const;

  /// Decodes every image once on all cores, so that a damaged one stops a run before it starts. Throws InputError.
  void check_images(int64_t channels, const Warn& warn) const;

 private:
  /// Where an image's share of `paths_` and `truths_` starts. The next image's marks its end.
  struct Start {
    size_t path = 0;
    size_t truth = 0;
  };

  Path list_;
  std::string paths_;
  std::vector<Truth> truths_;
  std::vector<Start> starts_ = {Start{}};
};

void write_image_list(const Path& path, std::span<const Path> images);

}  // namespace snugnet
