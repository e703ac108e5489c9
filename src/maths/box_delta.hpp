#pragma once

#include <cmath>

#include "maths/box.hpp"
#include "maths/yolo_rules.hpp"

namespace snugnet {

// The direction in which Darknet moves a box under the IoU losses. Users' learning rates are tuned to it, so it is
// kept, although it departs from the true gradient in the four places marked "Darknet:".

struct AxisDelta {
  float centre = 0;
  float size = 0;
};

struct BoxDelta {
  AxisDelta across;
  AxisDelta down;

  SNUGNET_PORTABLE void operator+=(const BoxDelta& more) {
    across = {across.centre + more.across.centre, across.size + more.across.size};
    down = {down.centre + more.down.centre, down.size + more.down.size};
  }
};

/// A predicted box against its target, along one axis.
struct AxisMatch {
  float size;
  float gap;      // from the predicted centre to the true one
  float overlap;  // negative if they are apart
  float hull;
  float low_inside, high_inside, low_outside, high_outside;  // 1 where that predicted edge lies so

  SNUGNET_PORTABLE AxisMatch(float low, float high, float true_low, float true_high)
      : size(high - low),
        gap((true_low + true_high - low - high) / 2),
        overlap(lesser(high, true_high) - greater(low, true_low)),
        hull(greater(high, true_high) - lesser(low, true_low)),
        low_inside(low > true_low ? 1.F : 0.F),
        high_inside(high < true_high ? 1.F : 0.F),
        low_outside(low < true_low ? 1.F : 0.F),
        high_outside(high > true_high ? 1.F : 0.F) {}
};

SNUGNET_PORTABLE AxisDelta axis_delta(BoxLoss loss, const AxisMatch& axis, const AxisMatch& other, float true_area) {
  const float shared = axis.overlap * other.overlap;
  const float covered = axis.size * other.size + true_area - shared;
  const float hull_area = axis.hull * other.hull;
  // Darknet: for boxes that are apart, a loss with a penalty keeps only the penalty.
  const bool overlap_counts = covered > 0 && (loss == BoxLoss::iou || (axis.overlap > 0 && other.overlap > 0));

  const auto gain_from_moving_out = [&](float inside, float outside) {
    const float more_shared = inside * other.overlap;
    const float more_covered = other.size - more_shared;
    float gain = overlap_counts ? (covered * more_shared - shared * more_covered) / square(covered) : 0;
    if (loss == BoxLoss::giou) gain += (hull_area * more_covered - covered * outside * other.hull) / square(hull_area);
    return gain;
  };
  const float low = gain_from_moving_out(axis.low_inside, axis.low_outside);
  const float high = gain_from_moving_out(axis.high_inside, axis.high_outside);
  AxisDelta delta = {high - low, high + low};  // Darknet: the size's term is not halved

  if (loss == BoxLoss::diou || loss == BoxLoss::ciou) {
    const float diagonal = square(axis.hull) + square(other.hull);
    const float per_hull = 2 * axis.hull * (square(axis.gap) + square(other.gap)) / square(diagonal);
    // Darknet: the hull's term has the opposite sign.
    delta.centre += 2 * axis.gap / diagonal - per_hull * (axis.high_outside - axis.low_outside);
    delta.size += per_hull * (axis.high_outside + axis.low_outside) / 2;
  }
  return delta;
}

SNUGNET_PORTABLE BoxDelta iou_delta(BoxLoss loss, const Box& box, const Box& target) {
  const AxisMatch across(box.left(), box.right(), target.left(), target.right());
  const AxisMatch down(box.top(), box.bottom(), target.top(), target.bottom());
  BoxDelta delta = {axis_delta(loss, across, down, target.area()), axis_delta(loss, down, across, target.area())};
  if (loss == BoxLoss::ciou) {
    constexpr float four_over_pi_squared = 0.405284735F;
    const float angle = atanf(target.width / target.height) - atanf(box.width / box.height);
    const float mismatch = four_over_pi_squared * square(angle);
    const float shared = across.overlap * down.overlap;
    const float weight = mismatch / (1 - shared / (box.area() + target.area() - shared) + mismatch + 1e-6F);
    const float pull = weight * 2 * four_over_pi_squared * angle;  // Darknet: not divided by width^2 + height^2
    delta.across.size += pull * box.height;
    delta.down.size -= pull * box.width;
  }
  return delta;
}

}  // namespace snugnet
