#pragma once

#include <span>
#include <vector>

#include "maths/yolo_rules.hpp"

namespace snugnet {

struct AnchorFit {
  std::vector<Anchor> anchors;  // the smallest first
  double mean_iou = 0;          // of each box with its nearest anchor
};

/// k-means on 1 - IoU: the best of several seeded starts. There must be at least `count` sizes.
AnchorFit fit_anchors(std::span<const Anchor> sizes, int64_t count, uint64_t seed);

}  // namespace snugnet
