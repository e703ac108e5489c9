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

/// One class's precision over recall. Recall moves only at a hit, so the misses, which may be billions, are never
/// sorted: each is counted against the first hit that does not outrank it.
class Curve {
 public:
  explicit Curve(std::vector<float> hits) : hits_(std::move(hits)), misses_at_(hits_.size() + 1) {
    std::ranges::sort(hits_, std::greater());
  }

  void add_miss(float confidence) {
    ++misses_at_[std::ranges::lower_bound(hits_, confidence, std::greater()) - hits_.begin()];
  }

  /// The area under its envelope.
  double average_precision(int64_t truths) const {
    int64_t misses = std::reduce(misses_at_.begin(), misses_at_.end());
    double envelope = 0;
    double area = 0;
    for (int64_t found = std::ssize(hits_); found > 0; --found) {
      misses -= misses_at_[found];
      envelope = std::max(envelope, static_cast<double>(found) / static_cast<double>(found + misses));
      area += envelope;
    }
    return hits_.empty() ? 0 : area / static_cast<double>(truths);
  }

 private:
  std::vector<float> hits_;
  std::vector<int64_t> misses_at_;
};

}  // namespace

DetectionScorer::DetectionScorer(int64_t classes, float least_iou) : tallies_(classes), least_iou_(least_iou) {}

void DetectionScorer::check_class(int32_t class_id) const {
  ensure(class_id >= 0 && class_id < std::ssize(tallies_), "a scored class is one of the model's");
}

void DetectionScorer::add_image(std::span<const Detection> detections, std::span<const Truth> truths) {
  truths = {truths.begin(), std::ranges::find_if(truths, [](const Truth& truth) { return truth.class_id < 0; })};
  // A detection has no second choice, so each truth simply goes to the most confident of those that chose it.
  std::vector<std::optional<float>> claims(truths.size());
  for (const Detection& detection : detections) {
    if (std::isnan(detection.confidence)) continue;
    check_class(detection.class_id);
    const auto match = best_match(detection, truths, least_iou_);
    if (!match) {
      misses_.push_back({detection.class_id, detection.confidence});
    } else if (std::optional<float>& claim = claims[*match]) {
      misses_.push_back({detection.class_id, std::min(*claim, detection.confidence)});
      claim = std::max(*claim, detection.confidence);
    } else {
      claim = detection.confidence;
    }
  }
  for (size_t index = 0; index < truths.size(); ++index) {
    check_class(truths[index].class_id);
    Tally& tally = tallies_[truths[index].class_id];
    ++tally.truths;
    if (const std::optional<float>& claim = claims[index]) tally.hits.push_back(*claim);
  }
}

DetectionScore DetectionScorer::score(float threshold) const {
  const auto counts = [&](float confidence) { return confidence > threshold; };
  DetectionScore score;
  std::vector<Curve> curves;
  for (const Tally& tally : tallies_) {
    curves.emplace_back(tally.hits);
    score.classes.push_back({.truths = tally.truths, .true_positives = std::ranges::count_if(tally.hits, counts)});
  }
  constexpr int64_t at_once = 1 << 16;
  for (int64_t first = 0; first < misses_.size(); first += at_once) {
    for (const auto& [class_id, confidence] : misses_.read(first, std::min(at_once, misses_.size() - first))) {
      curves[class_id].add_miss(confidence);
      score.classes[class_id].false_positives += counts(confidence) ? 1 : 0;
    }
  }
  for (size_t index = 0; index < curves.size(); ++index) {
    score.classes[index].average_precision = curves[index].average_precision(tallies_[index].truths);
    score.mean_average_precision += score.classes[index].average_precision;
  }
  if (!tallies_.empty()) score.mean_average_precision /= static_cast<double>(tallies_.size());
  return score;
}

}  // namespace snugnet
