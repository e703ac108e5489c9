#include "tasks/detection/precision_curve.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/bytes.hpp"

namespace snugnet {
namespace {

/// A threshold that keeps one confidence and drops a lower one: midway, and with few digits, so that it can be typed.
float threshold_between(float dropped, float kept) {
  const double middle = std::midpoint<double>(dropped, kept);
  for (int digits = 2; digits <= 7; ++digits) {
    const double scale = std::pow(10, digits);
    if (const auto round = static_cast<float>(std::round(middle * scale) / scale); round >= dropped && round < kept)
      return round;
  }
  return std::nextafter(kept, 0.0F);
}

}  // namespace

PrecisionCurve::PrecisionCurve(std::vector<float> hits, int64_t truths)
    : hits_(std::move(hits)),
      truths_(truths),
      misses_at_(hits_.size() + 1),
      top_miss_at_(hits_.size() + 1, least_scored_confidence) {
  std::ranges::sort(hits_, std::greater());
}

int PrecisionCurve::step_of(float confidence) {
  return static_cast<int>(std::ceil(std::clamp(confidence, 0.0F, 1.0F) * threshold_steps));
}

void PrecisionCurve::add_miss(float confidence) {
  const auto place = std::ranges::lower_bound(hits_, confidence, std::greater()) - hits_.begin();
  ++misses_at_[place];
  top_miss_at_[place] = std::max(top_miss_at_[place], confidence);
  ++misses_by_step_[step_of(confidence)];
}

std::vector<double> PrecisionCurve::envelope() const {
  std::vector<double> highest(hits_.size() + 2);
  int64_t misses = std::reduce(misses_at_.begin(), misses_at_.end());
  for (int64_t found = std::ssize(hits_); found > 0; --found) {
    misses -= misses_at_[found];
    highest[found] = std::max(highest[found + 1], ClassCounts{truths_, found, misses}.precision());
  }
  return highest;
}

std::vector<double> PrecisionCurve::precisions(int64_t recall_points) const {
  const std::vector<double> highest = envelope();
  std::vector<double> values(recall_points);
  for (int64_t point = 0; point < recall_points; ++point)
    values[point] =
        highest[std::clamp<int64_t>(divide_up(point * truths_, recall_points - 1), 1, std::ssize(hits_) + 1)];
  return values;
}

double PrecisionCurve::average_precision(int64_t recall_points) const {
  if (hits_.empty()) return 0;
  const std::vector<double> values = recall_points > 0 ? precisions(recall_points) : envelope();
  return std::accumulate(values.rbegin(), values.rend(), 0.0) /
         static_cast<double>(recall_points > 0 ? recall_points : truths_);
}

std::vector<double> PrecisionCurve::f1_scores() const {
  std::vector<double> values(threshold_steps + 1);
  ClassCounts above = {truths_};
  for (int step = threshold_steps; step >= 0; --step) {
    while (above.true_positives < std::ssize(hits_) && step_of(hits_[above.true_positives]) > step)
      ++above.true_positives;
    values[step] = above.f1();
    above.false_positives += misses_by_step_[step];
  }
  return values;
}

// F1 rises only at a hit, so the best threshold lies between a hit and the miss that follows it.
std::optional<PrecisionCurve::OperatingPoint> PrecisionCurve::best() const {
  if (hits_.empty()) return std::nullopt;
  ClassCounts above = {truths_};
  ClassCounts peak = above;
  while (above.true_positives < std::ssize(hits_)) {
    above.false_positives += misses_at_[above.true_positives++];
    if (above.f1() > peak.f1()) peak = above;
  }
  const int64_t found = peak.true_positives;
  return OperatingPoint{threshold_between(top_miss_at_[found], hits_[found - 1]), peak.f1()};
}

}  // namespace snugnet
