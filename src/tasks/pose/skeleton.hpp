#pragma once

#include <span>
#include <utility>

#include "image/image.hpp"

namespace snugnet {

/// Joints are in pixels of the RGB image. Those that are NaN are left out, with their limbs.
void draw_skeleton(Image& image, std::span<const Point> joints, std::span<const std::pair<int, int>> limbs);

}  // namespace snugnet
