#pragma once

#include <bitset>
#include <span>
#include <vector>

#include "base/spill.hpp"
#include "maths/box.hpp"

namespace snugnet {

/// COCO's mAP: the mean over the IoUs 0.5, 0.55 ... 0.95, with pycocotools' result. Unlike in Darknet's score, a
/// detection whose best box is taken may have the next best, and of equal confidences the earlier ranks higher.
/// Only detections that hit at some IoU stay in memory.
class CocoScorer {
 public:
  static constexpr int overlaps = 10;
  static constexpr int most_detections = 100;  // of each class in each image

  explicit CocoScorer(int64_t classes) : tallies_(classes) {}

  /// The detections come with the most confident first.
  void add_image(std::span<const Detection> detections, std::span<const TargetBox> ground_truth);

  /// Over the classes that have ground truth.
  double mean_average_precision() const;

 private:
  struct Ranked {
    int64_t arrival;
    int32_t class_id;
    float confidence;

    bool outranks(const Ranked& other) const {
      return confidence != other.confidence ? confidence > other.confidence : arrival < other.arrival;
    }
  };
  struct Hit : Ranked {
    std::bitset<overlaps> at;
    int64_t misses_before = 0;  // since the hit before it
  };
  struct Tally {
    int64_t ground_truths = 0;
    std::vector<Hit> hits;

    /// Once the hits are in order, and know their misses.
    double average_precision(int overlap) const;
  };

  std::vector<Tally> tallies_;
  SpilledList<Ranked> misses_;
  int64_t arrivals_ = 0;
};

}  // namespace snugnet
