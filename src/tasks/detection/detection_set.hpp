#pragma once

#include <vector>

#include "data/audit.hpp"
#include "data/image_set.hpp"
#include "tasks/detection/annotation.hpp"

namespace snugnet {

struct DetectionSetRules {
  int64_t classes = 0;
  Path data_folder;                   // the last place to look for a listed image
  bool allow_missing_labels = false;  // --allow-missing-labels: such images count as background
};

/// The images of a list, and their boxes.
class DetectionSet final : public ImageFiles {
 public:
  /// Reads the list and every label file, and checks that every image exists. What is faulty is left out.
  DetectionSet(const Path& list, const DetectionSetRules& rules, const Audit& audit);

  /// To score against.
  std::vector<Annotation> annotations(int64_t index) const;
  /// To train on.
  std::vector<TargetBox> targets(int64_t index) const { return targets_.read(first_number(index)); }

 private:
  friend void check_labels_are_own(std::span<const DetectionSet* const> sets, const Audit& audit);

  SpilledRows<TargetBox> targets_;
  SpilledList<uint64_t> label_hashes_;  // of each label file's path; 0 if there is none
};

/// Reports different images that lead to one label file, such as a.jpg and a.png. No image may have been left out yet.
void check_labels_are_own(std::span<const DetectionSet* const> sets, const Audit& audit);

}  // namespace snugnet
