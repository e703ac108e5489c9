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
/// Detections of equal confidence count together, so no order of images or detections changes a score.
class DetectionScorer {
 public:
  explicit DetectionScorer(int64_t classes, float least_iou = 0.5F);

  void add_image(std::span<const Detection> detections, std::span<const Truth> truths);

  /// `threshold` affects only the counts of true and false positives.
  DetectionScore score(float threshold) const;

 private:
  /// All that a score needs to know of one class: the confidences of its detections, right and wrong.
  struct Tally {
    int64_t truths = 0;
    std::vector<float> hits;
    std::vector<float> misses;
  };

  Tally& tally_of(int32_t class_id);

  std::vector<Tally> tallies_;
  float least_iou_;
};

}  // namespace snugnet
