#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace snugnet {

struct ClassResult {
  std::string name;
  double average_precision = 0;
  int64_t truths = 0;
  int64_t true_positives = 0;  // at the confidence threshold
  int64_t false_positives = 0;
};

/// Fractions of the images.
struct ClassifierResult {
  double top1 = 0;
  int64_t k = 1;
  double top_k = 0;
  std::optional<double> top1_voted;  // by a vote among several views, for a CUDA-CNN config that has them
};

/// Over all known joints. Errors are distances in pixels of the images.
struct PoseResult {
  double pck = 0;  // the fraction within a tenth of the longer side of the box round the image's joints
  double mean_error = 0;
  double mean_pose_error = 0;  // of always predicting the set's mean pose
};

/// A detector's, unless `classifier` or `pose` is there.
struct EvalResult {
  double map50 = 0;  // a fraction, at iou_threshold
  int64_t images = 0;
  std::vector<ClassResult> classes;
  float iou_threshold = 0.5F;
  int64_t detections = 0;  // of any confidence
  double average_iou = 0;  // of those above the confidence threshold; a false one counts as 0

  std::optional<ClassifierResult> classifier;
  std::optional<PoseResult> pose;
  std::vector<std::string> classes_left_out;  // of `map50`, since the set has no box of them
  double map50_95 = 0;                        // COCO's mean over ten IoUs

  /// The fraction by which weights are best.
  double score() const { return classifier ? classifier->top1 : pose ? pose->pck : map50; }
};

}  // namespace snugnet
