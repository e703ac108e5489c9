#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/spill.hpp"
#include "maths/box.hpp"

namespace snugnet {

struct DetectionSetRules {
  int64_t classes = 0;
  Path data_folder;                   // the last place to look for a listed image
  bool allow_missing_labels = false;  // --allow-missing-labels: such images count as background
};

/// The images of a list, and their boxes. The memory that it takes does not grow with the list.
class DetectionSet {
 public:
  /// Reads the list and every label file, and checks that every image exists. Throws InputError.
  DetectionSet(const Path& list, const DetectionSetRules& rules, const Warn& warn);

  int64_t size() const;
  Path image_path(int64_t index) const;
  std::vector<Truth> truths(int64_t index) const;

  /// Decodes every image once on all cores, so that a damaged one stops a run before it starts. Throws InputError.
  void check_images(int64_t channels, const Warn& warn) const;

 private:
  /// Where an image's share of `paths_` and `truths_` starts. The next image's marks its end.
  struct Start {
    int64_t path = 0;
    int64_t truth = 0;
  };

  Path list_;
  SpilledList<char> paths_;
  SpilledList<Truth> truths_;
  SpilledList<Start> starts_;
};

void write_image_list(const Path& path, std::span<const Path> images);

}  // namespace snugnet
