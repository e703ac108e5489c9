#pragma once

#include <span>
#include <vector>

#include "base/spill.hpp"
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

/// Gathers detections image by image, and scores them as Darknet does. Only the hits stay in memory.
/// Detections of equal confidence count together, so no order of images or detections changes a score.
class DetectionScorer {
 public:
  explicit DetectionScorer(int64_t classes, float least_iou = 0.5F);

  void add_image(std::span<const Detection> detections, std::span<const Truth> truths);

  /// `threshold` affects only the counts of true and false positives.
  DetectionScore score(float threshold) const;

 private:
  struct Tally {
    int64_t truths = 0;
    std::vector<float> hits;  // their confidences
  };

  struct Miss {
    int32_t class_id;
    float confidence;
  };

  void check_class(int32_t class_id) const;

  std::vector<Tally> tallies_;
  SpilledList<Miss> misses_;
  float least_iou_;
};

}  // namespace snugnet
