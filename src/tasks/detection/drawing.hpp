#pragma once

#include <span>
#include <string>

#include "image/image.hpp"
#include "maths/box.hpp"

namespace snugnet {

/// Draws each box in its class's colour, with the name and the confidence, on an RGB image.
void draw_detections(Image& image, std::span<const Detection> detections, std::span<const std::string> names);

}  // namespace snugnet
