#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace snugnet {

/// A detector's counts are of boxes above the threshold, and a classifier's of images by their first guess. A ratio
/// with nothing to divide by is 0.
struct ClassResult {
  std::string name;
  double average_precision = 0;  // a detector's
  int64_t truths = 0;            // without crowds and difficult objects
  int64_t true_positives = 0;
  int64_t false_positives = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;

  // A detector's.
  float best_threshold = 0;  // the one with the highest F1; if nothing was found at any, the one in use
  double best_f1 = 0;
  double average_precision_50_95 = 0;
};

/// Fractions of the images.
struct ClassifierResult {
  double top1 = 0;
  int64_t k = 1;
  double top_k = 0;
  std::optional<double> top1_voted;  // by a vote among several views, for a CUDA-CNN config that has them
};

struct JointResult {
  std::string name;
  int64_t known = 0;  // in how many images
  double pck = 0;     // these two as in PoseResult
  double mean_error = 0;
};

/// Over all known joints. Errors are distances in pixels of the images.
struct PoseResult {
  double pck = 0;  // the fraction within a tenth of the longer side of the box round the image's joints
  double mean_error = 0;
  double mean_pose_error = 0;  // of always predicting the set's mean pose
  std::vector<JointResult> joints;
};

/// How often one class was taken for another, or for itself.
struct Confusion {
  static constexpr int background = -1;  // as the truth of a false box, and as the prediction for a missed object

  int truth = 0;
  int predicted = 0;
  int64_t count = 0;
};

/// A small copy of an image, with the targets and the predictions drawn in.
struct WorstImage {
  std::string name;
  std::string remark;  // what went wrong
  int64_t width = 0;
  int64_t height = 0;
  std::string jpeg;
};

/// One kind of line in such an image.
struct LineKey {
  std::string meaning;
  std::array<uint8_t, 3> colour = {};  // RGB
  bool dashed = false;
};

/// Where and how a model goes wrong. What does not apply to its task is empty.
struct ErrorAnalysis {
  static constexpr double widest_tolerance = 0.5;

  // For each class or joint, at even steps.
  std::vector<std::vector<float>> precision_curves;  // over the recall from 0 to 1
  std::vector<std::vector<float>> f1_curves;         // over the threshold from 0 to 1
  std::vector<std::vector<float>> pck_curves;        // over the tolerance from 0 to the widest

  std::vector<Confusion> confusions;     // those that occurred
  std::vector<WorstImage> worst_images;  // the worst first
  std::string worst_rule;                // a sentence on how they were chosen
  std::vector<LineKey> line_keys;
};

/// A detector's, unless `classifier` or `pose` is there.
struct EvalResult {
  double map50 = 0;  // a fraction, at iou_threshold
  int64_t images = 0;
  std::vector<ClassResult> classes;  // a classifier has them too
  float iou_threshold = 0.5F;
  int64_t detections = 0;  // of any confidence
  double average_iou = 0;  // of those above the confidence threshold; a false one counts as 0

  std::optional<ClassifierResult> classifier;
  std::optional<PoseResult> pose;
  std::vector<std::string> classes_left_out;  // of `map50`, since the set has no box of them
  double map50_95 = 0;                        // COCO's mean over ten IoUs
  float threshold = 0.25F;                    // of confidence
  std::optional<ErrorAnalysis> analysis;      // only if a page was to be written
  bool ranks_by_map50_95 = false;             // as a built-in detector's weights do

  bool of_detector() const { return !classifier && !pose; }
  /// The task's headline figure, as a fraction.
  double score() const { return classifier ? classifier->top1 : pose ? pose->pck : map50; }
  /// The fraction by which weights are best.
  double fitness() const { return ranks_by_map50_95 ? map50_95 : score(); }
};

}  // namespace snugnet
