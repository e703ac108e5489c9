#pragma once

#include <span>
#include <vector>

#include "base/spill.hpp"
#include "tasks/detection/annotation.hpp"
#include "tasks/detection/precision_curve.hpp"

namespace snugnet {

struct ClassScore {
  double average_precision = 0;
  ClassCounts counts;  // at the confidence threshold
  PrecisionCurve curve;
};

struct DetectionScore {
  double mean_average_precision = 0;  // over the classes that have ground truth
  std::vector<ClassScore> classes;
  int64_t detections = 0;  // of any confidence
  double average_iou = 0;  // over those above the threshold; a false one counts as 0
};

/// Gathers detections image by image, and scores them as Darknet does. Only the hits stay in memory.
/// Detections of equal confidence count together, so no order of images or detections changes a score.
class DetectionScorer {
 public:
  explicit DetectionScorer(int64_t classes, float least_iou = 0.5F);

  void add_image(std::span<const Detection> detections, std::span<const Annotation> ground_truth);

  /// `threshold` affects only the counts of true and false positives. Precision is averaged at `recall_points`
  /// recalls from 0 to 1, or with 0 over the whole curve.
  DetectionScore score(float threshold, int64_t recall_points = 0) const;

 private:
  struct Hit {
    float confidence;
    float iou;
  };
  struct Tally {
    int64_t ground_truths = 0;
    std::vector<Hit> hits;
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
