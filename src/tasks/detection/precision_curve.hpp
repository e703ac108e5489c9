#pragma once

#include <array>
#include <optional>
#include <vector>

#include "tasks/class_counts.hpp"

namespace snugnet {

/// Detections that are no more confident than this are not scored. It is Darknet's figure.
inline constexpr float least_scored_confidence = 0.005F;

/// One class's precision over recall. Recall moves only at a hit, so the misses, which may be billions, are never
/// sorted: each is counted against the first hit that does not outrank it.
class PrecisionCurve {
 public:
  /// A threshold, and the F1 of the detections above it.
  struct OperatingPoint {
    float threshold = 0;
    double f1 = 0;
  };

  /// `hits` are the confidences of the true positives.
  PrecisionCurve(std::vector<float> hits, int64_t truths);

  void add_miss(float confidence);

  /// The mean of the envelope at this many recalls, or with 0 the area under it.
  double average_precision(int64_t recall_points) const;
  /// The envelope at this many recalls from 0 to 1.
  std::vector<double> precisions(int64_t recall_points) const;
  /// At the thresholds 0, 0.01 ... 1.
  std::vector<double> f1_scores() const;
  /// The highest F1 at any threshold. Nothing without a hit.
  std::optional<OperatingPoint> best() const;

 private:
  static constexpr int threshold_steps = 100;

  /// By the count of hits: the best precision with at least that many.
  std::vector<double> envelope() const;
  /// The first step that this confidence is not above.
  static int step_of(float confidence);

  std::vector<float> hits_;  // the most confident first
  int64_t truths_;
  std::vector<int64_t> misses_at_;  // before each hit, and after the last
  std::vector<float> top_miss_at_;  // the highest confidence among those
  std::array<int64_t, threshold_steps + 1> misses_by_step_ = {};
};

}  // namespace snugnet
