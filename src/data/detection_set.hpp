#pragma once

#include <vector>

#include "data/image_set.hpp"
#include "maths/box.hpp"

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

  std::vector<Truth> truths(int64_t index) const { return truths_.read(first_number(index)); }

 private:
  SpilledRows<Truth> truths_;
};

}  // namespace snugnet
