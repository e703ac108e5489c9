#pragma once

#include <span>
#include <string>

#include "image/image.hpp"
#include "maths/box.hpp"

namespace snugnet {

/// Draws each box in its class's colour, with the name and the confidence, on an RGB image.
void draw_detections(Image& image, std::span<const Detection> detections, std::span<const std::string> names);

/// Joints are in pixels of the RGB image. Those that are NaN are left out, with their limbs.
void draw_skeleton(Image& image, std::span<const Point> joints, std::span<const std::pair<int, int>> limbs);

}  // namespace snugnet
