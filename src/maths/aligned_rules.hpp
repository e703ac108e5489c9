#pragma once

namespace snugnet {

/// The constants of maths/aligned_loss.hpp.
struct AlignedRules {
  static constexpr int cells_for_target = 10;
  /// A smaller target draws its candidates from so many cells of the finest level, along each axis.
  static constexpr float least_reach = 2;

  // A cell's alignment with a target is score^score_power x IoU^iou_power.
  float score_power = 0.5F;
  float iou_power = 6;

  float class_weight = 1;
  float box_weight = 1;
  float distribution_weight = 1;

  bool operator==(const AlignedRules&) const = default;
};

}  // namespace snugnet
