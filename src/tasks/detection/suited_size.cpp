#include "tasks/detection/suited_size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"

namespace snugnet {
namespace {

/// In pixels of the input: fifteen of the coarsest cells to each side.
constexpr double longest_box = 960;

/// What `share` of the boxes stay below, by the `measure`, in which an image's sides are 1.
template <class Measure>
double box_quantile(const DetectionSet& set, double share, const Measure& measure) {
  constexpr int64_t most_images = 2000;
  std::vector<double> values;
  for (int64_t index = 0; index < set.size(); index += divide_up(set.size(), most_images)) {
    for (const TargetBox& target : set.targets(index)) values.push_back(measure(target.box));
  }
  if (values.empty()) return 1;
  std::ranges::sort(values);
  return std::max(values[static_cast<size_t>(share * static_cast<double>(values.size()))], 1e-6);
}

/// The longer side of all but a twentieth of the boxes, in an image of these sides.
double long_box_side(const DetectionSet& set, double width, double height) {
  return box_quantile(set, 0.95, [&](const Box& box) { return std::max(box.width * width, box.height * height); });
}

}  // namespace

Proportions suited_detector_size(const DetectionSet& set, double usual_side) {
  // In pixels of the input. Enlarging an image adds no detail, so it is done only to reach the lesser of these.
  constexpr double ample_box = 32;
  constexpr double least_box = 20;
  constexpr double most_side = 1024;
  constexpr double least_side = 256;
  constexpr double most_aspect = 16;
  const auto [own_side, own_aspect] = typical_size(set);
  const double aspect = std::clamp(own_aspect, 1 / most_aspect, most_aspect);
  const double box = box_quantile(set, 0.2, [](const Box& own) { return std::sqrt(own.area()); });
  const double wanted = std::max({usual_side, std::min(ample_box / box, own_side), least_box / box});
  const double fitting = 0.98 * longest_box / long_box_side(set, std::sqrt(aspect), 1 / std::sqrt(aspect));
  return {std::clamp(std::min({wanted, 2 * own_side, fitting}), least_side, most_side), aspect};
}

void warn_of_long_boxes(const DetectionSet& set, Size input, const Warn& warn) {
  // The images' shape takes decoding, and can only make the boxes shorter.
  if (long_box_side(set, static_cast<double>(input.width), static_cast<double>(input.height)) <= longest_box) return;
  const double aspect = typical_size(set).aspect;
  const double width = std::min(static_cast<double>(input.width), aspect * static_cast<double>(input.height));
  const double side = long_box_side(set, width, width / aspect);
  if (side <= longest_box) return;
  warn(fmt::format(
      "at this size some boxes are {:.0f} pixels long, and the model's can be {:.0f}; lower width and height", side,
      longest_box));
}

}  // namespace snugnet
