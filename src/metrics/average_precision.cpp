#include "metrics/average_precision.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/error.hpp"

namespace snugnet {
namespace {

/// The truth of its own class that a detection overlaps most, if by more than `least_iou`.
std::optional<size_t> best_match(const Detection& detection, std::span<const Truth> truths, float least_iou) {
  std::optional<size_t> best;
  for (size_t index = 0; index < truths.size(); ++index) {
    if (truths[index].class_id != detection.class_id) continue;
    if (const float overlap = iou(detection.box, truths[index].box); overlap > least_iou) {
      least_iou = overlap;
      best = index;
    }
  }
  return best;
}

/// The area under the envelope of precision over recall. Recall moves only at a hit, so the misses, which may be
/// millions, are never sorted: each is counted against the first hit that does not outrank it.
double average_precision(std::vector<float> hits, std::span<const float> misses, int64_t truths) {
  if (hits.empty()) return 0;
  std::ranges::sort(hits, std::greater());
  std::vector<int64_t> misses_before(hits.size() + 1);
  for (const float miss : misses) ++misses_before[std::ranges::lower_bound(hits, miss, std::greater()) - hits.begin()];
  std::partial_sum(misses_before.begin(), misses_before.end(), misses_before.begin());

  double envelope = 0;
  double area = 0;
  for (int64_t found = std::ssize(hits); found > 0; --found) {
    envelope = std::max(envelope, static_cast<double>(found) / static_cast<double>(found + misses_before[found - 1]));
    area += envelope;
  }
  return area / static_cast<double>(truths);
}

}  // namespace

DetectionScorer::DetectionScorer(int64_t classes, float least_iou) : tallies_(classes), least_iou_(least_iou) {}

DetectionScorer::Tally& DetectionScorer::tally_of(int32_t class_id) {
  ensure(class_id >= 0 && class_id < std::ssize(tallies_), "a scored class is one of the model's");
  return tallies_[class_id];
}

void DetectionScorer::add_image(std::span<const Detection> detections, std::span<const Truth> truths) {
  truths = {truths.begin(), std::ranges::find_if(truths, [](const Truth& truth) { return truth.class_id < 0; })};
  // A detection has no second choice, so each truth simply goes to the most confident of those that chose it.
  std::vector<std::optional<float>> claims(truths.size());
  for (const Detection& detection : detections) {
    if (std::isnan(detection.confidence)) continue;
    std::vector<float>& misses = tally_of(detection.class_id).misses;
    const auto match = best_match(detection, truths, least_iou_);
    if (!match) {
      misses.push_back(detection.confidence);
    } else if (std::optional<float>& claim = claims[*match]) {
      misses.push_back(std::min(*claim, detection.confidence));
      claim = std::max(*claim, detection.confidence);
    } else {
      claim = detection.confidence;
    }
  }
  for (size_t index = 0; index < truths.size(); ++index) {
    Tally& tally = tally_of(truths[index].class_id);
    ++tally.truths;
    if (const std::optional<float>& claim = claims[index]) tally.hits.push_back(*claim);
  }
}

DetectionScore DetectionScorer::score(float threshold) const {
  const auto counts = [&](float confidence) { return confidence > threshold; };
  DetectionScore score;
  for (const Tally& tally : tallies_) {
    score.classes.push_back({.average_precision = average_precision(tally.hits, tally.misses, tally.truths),
                             .truths = tally.truths,
                             .true_positives = std::ranges::count_if(tally.hits, counts),
                             .false_positives = std::ranges::count_if(tally.misses, counts)});
    score.mean_average_precision += score.classes.back().average_precision;
  }
  if (!tallies_.empty()) score.mean_average_precision /= static_cast<double>(tallies_.size());
  return score;
}

}  // namespace snugnet
