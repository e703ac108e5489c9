#pragma once

#include "data/image_set.hpp"

namespace snugnet {

/// A size by its area and its shape.
struct Proportions {
  double side = 0;    // of a square of that area
  double aspect = 1;  // width over height
};

/// The median area and the mean shape of a few images from all over the set. Upright and lying ones give a square.
Proportions typical_size(const ImageSet& set);

}  // namespace snugnet
