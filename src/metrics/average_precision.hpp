#pragma once

#include <span>
#include <vector>

#include "maths/box.hpp"

namespace snugnet {

struct ClassScore {
  double average_precision = 0;
  int64_t truths = 0;
  int64_t true_positives = 0;  // at the confidence threshold
  int64_t false_positives = 0;
};

struct DetectionScore {
  double mean_average_precision = 0;  // over all classes; one without truths counts as 0
  std::vector<ClassScore> classes;
};

/// Gathers detections image by image, in memory linear in their number, and scores them as Darknet does.
class DetectionScorer {
 public:
  explicit DetectionScorer(int64_t classes, float least_iou = 0.5F);

  void add_image(std::span<const Detection> detections, std::span<const Truth> truths);

  /// `threshold` affects only the counts of true and false positives.
  DetectionScore score(float threshold) const;
};

}  // namespace snugnet
