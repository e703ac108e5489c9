#pragma once

#include <span>
#include <vector>

#include "tasks/detection/annotation.hpp"

namespace snugnet {

/// What became of a detection.
struct Match {
  enum class Outcome : uint8_t { true_positive, false_positive, ignored };

  Outcome outcome = Outcome::false_positive;
  size_t object = 0;  // these two for a true positive: its place in the ground truth, and their overlap
  float iou = 0;
};

/// IoU; but with a crowd, the share of the detection that lies within it.
float overlap_with(const Box& detection, const Annotation& object);

/// By VOC's rule, which is Darknet's: a detection chooses the object of its class that it overlaps most, if by more
/// than `least_iou`, and has no second choice. An object goes to the most confident of those that chose it.
/// A detection is ignored if it chose a difficult object, or if it got none and lies within a crowd of its class.
std::vector<Match> match_detections(std::span<const Detection> detections, std::span<const Annotation> ground_truth,
                                    float least_iou);

}  // namespace snugnet
