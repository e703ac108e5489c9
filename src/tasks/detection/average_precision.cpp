#include "tasks/detection/average_precision.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>

#include "base/error.hpp"

namespace snugnet {
namespace {

/// The ground-truth box of its own class that a detection overlaps most, if by more than `least_iou`.
std::optional<size_t> best_match(const Detection& detection, std::span<const TargetBox> ground_truth, float least_iou) {
  std::optional<size_t> best;
  for (size_t index = 0; index < ground_truth.size(); ++index) {
    if (ground_truth[index].class_id != detection.class_id) continue;
    if (const float overlap = iou(detection.box, ground_truth[index].box); overlap > least_iou) {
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

  /// The mean of its envelope at this many recalls, or with 0 the area under it.
  double average_precision(int64_t ground_truths, int64_t points) const {
    if (hits_.empty()) return 0;
    int64_t misses = std::reduce(misses_at_.begin(), misses_at_.end());
    std::vector<double> envelope(hits_.size() + 2);  // by the count of hits
    for (int64_t found = std::ssize(hits_); found > 0; --found) {
      misses -= misses_at_[found];
      envelope[found] = std::max(envelope[found + 1], static_cast<double>(found) / static_cast<double>(found + misses));
    }
    if (points == 0)
      return std::accumulate(envelope.rbegin(), envelope.rend(), 0.0) / static_cast<double>(ground_truths);
    double sum = 0;
    for (int64_t point = 0; point < points; ++point) {
      sum += envelope[std::clamp<int64_t>(divide_up(point * ground_truths, points - 1), 1, std::ssize(hits_) + 1)];
    }
    return sum / static_cast<double>(points);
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

void DetectionScorer::add_image(std::span<const Detection> detections, std::span<const TargetBox> ground_truth) {
  ground_truth = {ground_truth.begin(),
                  std::ranges::find_if(ground_truth, [](const TargetBox& box) { return box.class_id < 0; })};
  // A detection has no second choice, so each ground-truth box goes to the most confident of those that chose it.
  std::vector<std::optional<Hit>> claims(ground_truth.size());
  for (const Detection& detection : detections) {
    if (std::isnan(detection.confidence)) continue;
    check_class(detection.class_id);
    const auto match = best_match(detection, ground_truth, least_iou_);
    if (!match) {
      misses_.push_back({detection.class_id, detection.confidence});
      continue;
    }
    const Hit hit = {detection.confidence, iou(detection.box, ground_truth[*match].box)};
    std::optional<Hit>& claim = claims[*match];
    if (claim) misses_.push_back({detection.class_id, std::min(claim->confidence, hit.confidence)});
    if (!claim || std::tie(hit.confidence, hit.iou) > std::tie(claim->confidence, claim->iou)) claim = hit;
  }
  for (size_t index = 0; index < ground_truth.size(); ++index) {
    check_class(ground_truth[index].class_id);
    Tally& tally = tallies_[ground_truth[index].class_id];
    ++tally.ground_truths;
    if (const std::optional<Hit>& claim = claims[index]) tally.hits.push_back(*claim);
  }
}

DetectionScore DetectionScorer::score(float threshold, int64_t recall_points) const {
  const auto counts = [&](float confidence) { return confidence > threshold; };
  DetectionScore score = {.detections = misses_.size()};
  std::vector<Curve> curves;
  for (const Tally& tally : tallies_) {
    std::vector<float> confidences;
    for (const Hit& hit : tally.hits) {
      confidences.push_back(hit.confidence);
      score.average_iou += counts(hit.confidence) ? hit.iou : 0;
    }
    score.detections += std::ssize(confidences);
    score.classes.push_back(
        {.ground_truths = tally.ground_truths, .true_positives = std::ranges::count_if(confidences, counts)});
    curves.emplace_back(std::move(confidences));
  }
  misses_.for_each([&](const Miss& miss) {
    curves[miss.class_id].add_miss(miss.confidence);
    score.classes[miss.class_id].false_positives += counts(miss.confidence) ? 1 : 0;
  });
  int64_t counted = 0;
  for (size_t index = 0; index < curves.size(); ++index) {
    ClassScore& own = score.classes[index];
    own.average_precision = curves[index].average_precision(own.ground_truths, recall_points);
    score.mean_average_precision += own.average_precision;
    counted += own.true_positives + own.false_positives;
  }
  score.average_iou /= static_cast<double>(std::max<int64_t>(counted, 1));
  const auto present = std::ranges::count_if(tallies_, [](const Tally& tally) { return tally.ground_truths > 0; });
  score.mean_average_precision /= static_cast<double>(std::max<int64_t>(present, 1));
  return score;
}

}  // namespace snugnet
