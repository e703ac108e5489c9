#include "tasks/detection/suited_size.hpp"

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"

namespace snugnet {
namespace {

/// The side of a box, as a fraction of the image's, that four fifths of the boxes pass.
double small_box_side(const DetectionSet& set) {
  constexpr int64_t most_images = 2000;
  std::vector<float> areas;
  for (int64_t index = 0; index < set.size(); index += divide_up(set.size(), most_images)) {
    for (const TargetBox& target : set.targets(index)) areas.push_back(target.box.area());
  }
  if (areas.empty()) return 1;
  std::ranges::sort(areas);
  return std::sqrt(std::max(areas[areas.size() / 5], 1e-12F));
}

}  // namespace

Proportions suited_detector_size(const DetectionSet& set, double usual_side) {
  // In pixels of the input. Enlarging an image adds no detail, so it is done only to reach the lesser of these.
  constexpr double ample_box = 32;
  constexpr double least_box = 20;
  constexpr double most_side = 1024;
  constexpr double least_side = 256;
  const auto [own_side, aspect] = typical_size(set);
  const double box = small_box_side(set);
  const double wanted = std::max({usual_side, std::min(ample_box / box, own_side), least_box / box});
  return {std::clamp(std::min(wanted, 2 * own_side), least_side, most_side), std::clamp(aspect, 0.25, 4.0)};
}

}  // namespace snugnet
