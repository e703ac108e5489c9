#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/spill.hpp"
#include "tasks/detection/annotation.hpp"

namespace snugnet {

struct CocoScore {
  double mean = 0;              // over the classes that have ground truth
  std::vector<double> classes;  // 0 for one that has none
};

/// COCO's AP: the mean over the IoUs 0.5, 0.55 ... 0.95, with pycocotools' result. Unlike in Darknet's score, a
/// detection whose best box is taken may have the next best, and of equal confidences the earlier ranks higher.
/// One that gets no box is excused, so neither true nor false, if it overlaps a crowd or a difficult object enough.
/// Only detections that hit at some IoU stay in memory.
class CocoScorer {
 public:
  static constexpr int overlaps = 10;
  static constexpr int most_detections = 100;  // of each class in each image

  explicit CocoScorer(int64_t classes) : tallies_(classes) {}

  /// The detections come with the most confident first.
  void add_image(std::span<const Detection> detections, std::span<const Annotation> ground_truth);

  CocoScore score() const;

  /// How a detection fares at each IoU.
  struct Verdict {
    uint16_t hits = 0;    // a bit for each
    uint8_t excuses = 0;  // at so many of the lowest, it is no miss

    bool hits_at(int overlap) const { return (hits >> overlap & 1) != 0; }
  };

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
    Verdict verdict;
    int64_t misses_before = 0;  // since the hit before it
  };
  struct Tally {
    int64_t ground_truths = 0;
    std::vector<Hit> hits;

    /// Once the hits are in order, and know their misses at this IoU.
    double average_precision(int overlap) const;
  };

  std::vector<Tally> tallies_;
  std::array<SpilledList<Ranked>, overlaps> misses_;  // by the first IoU at which they have no excuse
  int64_t arrivals_ = 0;
};

}  // namespace snugnet
