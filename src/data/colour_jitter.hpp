#pragma once

#include <cmath>

#include "graph/recipe.hpp"
#include "maths/colour.hpp"
#include "maths/random.hpp"

namespace snugnet {

/// A random change of hue, saturation and exposure, within the augmentation's ranges.
inline ColourShift draw_colour(Random& random, const Augmentation& augmentation) {
  return {std::remainder(random.uniform(-augmentation.hue, augmentation.hue), 1.F),
          random.factor(augmentation.saturation), random.factor(augmentation.exposure)};
}

}  // namespace snugnet
