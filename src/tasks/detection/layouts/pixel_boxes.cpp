#include "tasks/detection/layouts/pixel_boxes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tasks/detection/labels.hpp"

namespace snugnet {

std::optional<Box> PixelBoxes::convert(const Edges& box, Size image, int64_t order,
                                       const std::function<std::string()>& where) {
  constexpr double nearly_whole = 0.85;
  constexpr double off_by_one = 1.01;  // tools disagree on where pixels start
  const auto width = static_cast<double>(image.width);
  const auto height = static_cast<double>(image.height);
  const auto [left, top, right, bottom] = box;
  const double seen_across = std::min(right, width) - std::max(left, 0.0);
  const double seen_down = std::min(bottom, height) - std::max(top, 0.0);
  const double overhang = std::max({-left, -top, right - width, bottom - height});
  const double seen_area = std::max(seen_across, 0.0) * std::max(seen_down, 0.0);
  ++boxes_;
  if (std::max(right, bottom) <= off_by_one) ++within_a_pixel_;
  if (overhang > off_by_one && seen_area < nearly_whole * (right - left) * (bottom - top))
    far_outside_.add(order, where());

  const Box fractions = {static_cast<float>((left + right) / 2 / width),
                         static_cast<float>((top + bottom) / 2 / height), static_cast<float>((right - left) / width),
                         static_cast<float>((bottom - top) / height)};
  if (const Box seen = clipped(fractions, whole_image); !(seen.width > 0 && seen.height > 0)) {
    without_area_.add(order, where());
    return std::nullopt;
  }
  if (overhang > off_by_one) clipped_.add(order, where());
  return fractions;
}

std::optional<InputError> PixelBoxes::fault(const Path& source) const {
  if (boxes_ > 0 && within_a_pixel_ == boxes_)
    return InputError({source.string()}, "the boxes look like fractions of the image, not pixels", convention_);
  const int64_t outside = far_outside_.count();
  if (outside < std::min<int64_t>(10, std::max<int64_t>(boxes_ / 2, 2)) || 4 * outside < boxes_) return std::nullopt;
  return InputError({source.string()},
                    fmt::format("{} of {} lie well outside their images (first at {})", with_thousands(outside),
                                counted(boxes_, "box", "boxes"), far_outside_.first()),
                    convention_);
}

void PixelBoxes::report(const Path& source, const Audit& audit) const {
  if (const auto misplaced = fault(source))
    return audit.refuse("misplaced boxes", std::max<int64_t>(far_outside_.count(), within_a_pixel_), *misplaced);
  warn_of_mended_boxes(source, clipped_, without_area_, audit);
}

}  // namespace snugnet
