#include "tasks/detection/suppression.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace snugnet {
namespace {

/// A total order, so that ties fall the same way however the candidates arrive.
constexpr auto outranks = [](const Detection& a, const Detection& b) {
  return std::tie(b.confidence, a.class_id, a.box.x, a.box.y, a.box.width, a.box.height) <
         std::tie(a.confidence, b.class_id, b.box.x, b.box.y, b.box.width, b.box.height);
};

bool is_finite(const Detection& detection) {
  const Box& box = detection.box;
  return std::isfinite(detection.confidence) && std::isfinite(box.x) && std::isfinite(box.y) &&
         std::isfinite(box.area());
}

bool overlaps(const Box& a, const Box& b, const Suppression& rule) {
  const float plain = iou(a, b);
  if (plain <= rule.most_overlap) return false;
  return plain - (rule.weighs_distance ? std::pow(relative_centre_distance(a, b), rule.exponent) : 0) >
         rule.most_overlap;
}

/// Detections filed by the cell of the image that holds their centre. Cells at the border also take all beyond it.
class CentreGrid {
 public:
  explicit CentreGrid(std::span<const Detection> detections)
      : side_(1 + static_cast<size_t>(std::sqrt(detections.size()) / 2)),
        starts_(side_ * side_ + 1),
        indices_(detections.size()) {
    const auto cell = [&](size_t index) {
      return line(detections[index].box.y) * side_ + line(detections[index].box.x);
    };
    for (size_t index = 0; index < detections.size(); ++index) ++starts_[cell(index)];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (size_t index = 0; index < detections.size(); ++index) indices_[--starts_[cell(index)]] = index;
  }

  /// Visits the index of every detection whose centre is in `region`, and of some nearby.
  template <class Visit>
  void for_each_in(const Box& region, Visit visit) const {
    const size_t left = line(region.left());
    const size_t right = line(region.right());
    for (size_t row = line(region.top()); row <= line(region.bottom()); ++row) {
      for (size_t at = starts_[row * side_ + left]; at < starts_[row * side_ + right + 1]; ++at) visit(indices_[at]);
    }
  }

 private:
  size_t line(float position) const {
    return std::min(static_cast<size_t>(clamped(position, 0, 1) * static_cast<float>(side_)), side_ - 1);
  }

  size_t side_;
  std::vector<size_t> starts_;  // where each cell begins in indices_, row by row
  std::vector<size_t> indices_;
};

/// The region that holds the centre of every box whose IoU with `box` passes t. Such a box is under 1 / t times as
/// wide, and more than t of its width lies inside `box`; likewise in height.
Box reach_of(const Box& box, float t) {
  constexpr float slack = 1e-4F;  // for rounding
  const float growth = std::max(1.0F, (1 - t) / std::max(t, FLT_MIN));
  return {box.x, box.y, box.width * growth + slack, box.height * growth + slack};
}

/// `ranked` is of one class, best first.
void keep_survivors(std::span<const Detection> ranked, const Suppression& rule, std::vector<Detection>& survivors) {
  const CentreGrid grid(ranked);
  std::vector<char> settled(ranked.size());
  for (size_t index = 0; index < ranked.size(); ++index) {
    if (settled[index]) continue;
    settled[index] = true;
    survivors.push_back(ranked[index]);
    const Box& box = ranked[index].box;
    if (box.area() <= 0) continue;
    grid.for_each_in(reach_of(box, rule.most_overlap), [&](size_t other) {
      if (!settled[other] && overlaps(box, ranked[other].box, rule)) settled[other] = true;
    });
  }
}

}  // namespace

std::vector<Detection> suppress_overlaps(std::vector<Detection> candidates, const Suppression& rule) {
  ensure(rule.most_overlap >= 0, "the overlap that suppresses a box is not negative");
  std::erase_if(candidates, [](const Detection& candidate) { return !is_finite(candidate); });
  std::ranges::sort(candidates, [](const Detection& a, const Detection& b) {
    return a.class_id != b.class_id ? a.class_id < b.class_id : outranks(a, b);
  });
  std::vector<Detection> survivors;
  for (std::span<const Detection> rest = candidates; !rest.empty();) {
    const size_t count = std::ranges::upper_bound(rest, rest.front().class_id, {}, &Detection::class_id) - rest.begin();
    keep_survivors(rest.first(count), rule, survivors);
    rest = rest.subspan(count);
  }
  std::ranges::sort(survivors, outranks);
  return survivors;
}

}  // namespace snugnet
