#pragma once

#include <optional>
#include <span>
#include <utility>

#include "image/canvas.hpp"

namespace snugnet {

using Limbs = std::span<const std::pair<int, int>>;

/// Joints are in pixels of the RGB image. Those that are NaN are left out, with their limbs. Without a `colour`, each
/// limb has its own.
void draw_skeleton(Image& image, std::span<const Point> joints, Limbs limbs, std::optional<Rgb> colour = {});

}  // namespace snugnet
