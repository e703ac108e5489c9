#include "tasks/detection/coco_score.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <numeric>

#include "tasks/detection/matching.hpp"

namespace snugnet {
namespace {

/// One class's ground truth in one image.
class Claims {
 public:
  void add(const Annotation& object) {
    if (object.kind == Annotation::Kind::plain) {
      boxes_.push_back({object.box});
    } else {
      excusing_.push_back(object);
    }
  }

  bool admits_another() { return ++detections_ <= CocoScorer::most_detections; }

  /// At each IoU, the detection takes the free box that it overlaps most.
  CocoScorer::Verdict claim(const Box& detection) {
    for (Claimed& own : boxes_) own.overlap = iou(detection, own.box);
    float excuse = 0;
    for (const Annotation& object : excusing_) excuse = std::max(excuse, overlap_with(detection, object));
    CocoScorer::Verdict verdict;
    for (int index = 0; index < CocoScorer::overlaps; ++index) {
      float least = static_cast<float>(10 + index) / 20;
      if (excuse >= least) ++verdict.excuses;
      Claimed* best = nullptr;
      for (Claimed& own : boxes_) {
        if (own.taken[index] || own.overlap < least) continue;
        least = own.overlap;
        best = &own;
      }
      if (best == nullptr) continue;
      best->taken[index] = true;
      verdict.hits |= 1 << index;
    }
    return verdict;
  }

 private:
  struct Claimed {
    Box box;
    std::bitset<CocoScorer::overlaps> taken;
    float overlap = 0;  // with the detection at hand
  };

  std::vector<Claimed> boxes_;
  std::vector<Annotation> excusing_;
  int64_t detections_ = 0;
};

}  // namespace

void CocoScorer::add_image(std::span<const Detection> detections, std::span<const Annotation> ground_truth) {
  std::map<int32_t, Claims> classes;
  for (const Annotation& object : ground_truth) {
    tallies_.at(object.class_id).ground_truths += object.kind == Annotation::Kind::plain ? 1 : 0;
    classes[object.class_id].add(object);
  }
  for (const auto& [box, class_id, confidence] : detections) {
    Claims& claims = classes[class_id];
    if (!claims.admits_another()) continue;
    const Ranked ranked = {arrivals_++, class_id, confidence};
    if (const Verdict verdict = claims.claim(box); verdict.hits != 0) {
      tallies_.at(class_id).hits.push_back({ranked, verdict});
    } else if (verdict.excuses < overlaps) {
      misses_[verdict.excuses].push_back(ranked);
    }
  }
}

double CocoScorer::Tally::average_precision(int overlap) const {
  std::vector<double> precisions;  // at each true positive
  int64_t detections = 0;
  for (const Hit& hit : hits) {
    const bool is_true = hit.verdict.hits_at(overlap);
    detections += hit.misses_before + (is_true || overlap >= hit.verdict.excuses ? 1 : 0);
    if (is_true) precisions.push_back(static_cast<double>(precisions.size() + 1) / static_cast<double>(detections));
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

CocoScore CocoScorer::score() const {
  std::vector<Tally> tallies = tallies_;
  for (Tally& tally : tallies) std::ranges::sort(tally.hits, &Ranked::outranks);
  std::vector<double> classes(tallies.size());
  for (int overlap = 0; overlap < overlaps; ++overlap) {
    // A miss at one IoU is a miss at all higher ones, so each is counted in once.
    misses_[overlap].for_each([&](const Ranked& miss) {
      std::vector<Hit>& hits = tallies.at(miss.class_id).hits;
      const auto next = std::ranges::partition_point(hits, [&](const Hit& hit) { return hit.outranks(miss); });
      if (next != hits.end()) ++next->misses_before;
    });
    for (size_t index = 0; index < tallies.size(); ++index) classes[index] += tallies[index].average_precision(overlap);
  }
  for (double& sum : classes) sum /= overlaps;
  const auto present = std::ranges::count_if(tallies, [](const Tally& tally) { return tally.ground_truths > 0; });
  const double sum = std::accumulate(classes.begin(), classes.end(), 0.0);
  return {sum / static_cast<double>(std::max<int64_t>(present, 1)), std::move(classes)};
}

}  // namespace snugnet
