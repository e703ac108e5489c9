#include "tasks/detection/average_precision.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "tasks/detection/matching.hpp"

namespace snugnet {

DetectionScorer::DetectionScorer(int64_t classes, float least_iou) : tallies_(classes), least_iou_(least_iou) {}

void DetectionScorer::check_class(int32_t class_id) const {
  ensure(class_id >= 0 && class_id < std::ssize(tallies_), "a scored class is one of the model's");
}

void DetectionScorer::add_image(std::span<const Detection> detections, std::span<const Annotation> ground_truth) {
  for (const Annotation& object : ground_truth) {
    check_class(object.class_id);
    tallies_[object.class_id].ground_truths += object.kind == Annotation::Kind::plain ? 1 : 0;
  }
  const std::vector<Match> matches = match_detections(detections, ground_truth, least_iou_);
  for (size_t index = 0; index < detections.size(); ++index) {
    const auto& [box, class_id, confidence] = detections[index];
    check_class(class_id);
    switch (matches[index].outcome) {
      case Match::Outcome::true_positive: tallies_[class_id].hits.push_back({confidence, matches[index].iou}); break;
      case Match::Outcome::false_positive: misses_.push_back({class_id, confidence}); break;
      case Match::Outcome::ignored: break;
    }
  }
}

DetectionScore DetectionScorer::score(float threshold, int64_t recall_points) const {
  const auto counts = [&](float confidence) { return confidence > threshold; };
  DetectionScore score = {.detections = misses_.size()};
  for (const Tally& tally : tallies_) {
    std::vector<float> confidences;
    for (const Hit& hit : tally.hits) {
      confidences.push_back(hit.confidence);
      score.average_iou += counts(hit.confidence) ? hit.iou : 0;
    }
    score.detections += std::ssize(confidences);
    score.classes.push_back({.counts = {tally.ground_truths, std::ranges::count_if(confidences, counts)},
                             .curve = {std::move(confidences), tally.ground_truths}});
  }
  misses_.for_each([&](const Miss& miss) {
    ClassScore& own = score.classes[miss.class_id];
    own.curve.add_miss(miss.confidence);
    own.counts.false_positives += counts(miss.confidence) ? 1 : 0;
  });
  int64_t counted = 0;
  for (ClassScore& own : score.classes) {
    own.average_precision = own.curve.average_precision(recall_points);
    score.mean_average_precision += own.average_precision;
    counted += own.counts.true_positives + own.counts.false_positives;
  }
  score.average_iou /= static_cast<double>(std::max<int64_t>(counted, 1));
  const auto present = std::ranges::count_if(tallies_, [](const Tally& tally) { return tally.ground_truths > 0; });
  score.mean_average_precision /= static_cast<double>(std::max<int64_t>(present, 1));
  return score;
}

}  // namespace snugnet
