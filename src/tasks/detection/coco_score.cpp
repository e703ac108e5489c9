#include "tasks/detection/coco_score.hpp"

#include <algorithm>
#include <map>

namespace snugnet {
namespace {

using Overlaps = std::bitset<CocoScorer::overlaps>;

/// One class's ground truth in one image.
class Claims {
 public:
  void add(const Box& box) { boxes_.push_back({box}); }
  bool admits_another() { return ++detections_ <= CocoScorer::most_detections; }

  /// At each IoU, the detection takes the free box that it overlaps most. Returns where there was one.
  Overlaps claim(const Box& detection) {
    for (Claimed& own : boxes_) own.overlap = iou(detection, own.box);
    Overlaps hits;
    for (int index = 0; index < CocoScorer::overlaps; ++index) {
      float least = static_cast<float>(10 + index) / 20;
      Claimed* best = nullptr;
      for (Claimed& own : boxes_) {
        if (own.taken[index] || own.overlap < least) continue;
        least = own.overlap;
        best = &own;
      }
      if (best != nullptr) hits[index] = best->taken[index] = true;
    }
    return hits;
  }

 private:
  struct Claimed {
    Box box;
    Overlaps taken;
    float overlap = 0;  // with the detection at hand
  };

  std::vector<Claimed> boxes_;
  int64_t detections_ = 0;
};

}  // namespace

void CocoScorer::add_image(std::span<const Detection> detections, std::span<const TargetBox> ground_truth) {
  std::map<int32_t, Claims> classes;
  for (const auto& [box, class_id] : ground_truth) {
    ++tallies_.at(class_id).ground_truths;
    classes[class_id].add(box);
  }
  for (const auto& [box, class_id, confidence] : detections) {
    Claims& claims = classes[class_id];
    if (!claims.admits_another()) continue;
    const Ranked ranked = {arrivals_++, class_id, confidence};
    if (const Overlaps hits = claims.claim(box); hits.any()) {
      tallies_.at(class_id).hits.push_back({ranked, hits});
    } else {
      misses_.push_back(ranked);
    }
  }
}

double CocoScorer::Tally::average_precision(int overlap) const {
  std::vector<double> precisions;  // at each true positive
  int64_t detections = 0;
  for (const Hit& hit : hits) {
    detections += hit.misses_before + 1;
    if (hit.at[overlap])
      precisions.push_back(static_cast<double>(precisions.size() + 1) / static_cast<double>(detections));
  }
  constexpr int steps = 100;
  double sum = 0;
  double envelope = 0;
  size_t found = precisions.size();
  for (int step = steps; step >= 0; --step) {
    // Rounded as numpy's linspace does it, by which a recall of 7 in 10 falls short of step 70.
    const double recall = step * (1.0 / steps);
    for (; found > 0 && static_cast<double>(found) / static_cast<double>(ground_truths) >= recall; --found)
      envelope = std::max(envelope, precisions[found - 1]);
    sum += envelope;
  }
  return sum / (steps + 1);
}

double CocoScorer::mean_average_precision() const {
  std::vector<Tally> tallies = tallies_;
  for (Tally& tally : tallies) std::ranges::sort(tally.hits, &Ranked::outranks);
  misses_.for_each([&](const Ranked& miss) {
    std::vector<Hit>& hits = tallies.at(miss.class_id).hits;
    const auto next = std::ranges::partition_point(hits, [&](const Hit& hit) { return hit.outranks(miss); });
    if (next != hits.end()) ++next->misses_before;
  });
  std::erase_if(tallies, [](const Tally& tally) { return tally.ground_truths == 0; });
  double sum = 0;
  for (const Tally& tally : tallies) {
    for (int overlap = 0; overlap < overlaps; ++overlap) sum += tally.average_precision(overlap);
  }
  return tallies.empty() ? 0 : sum / static_cast<double>(overlaps * tallies.size());
}

}  // namespace snugnet
