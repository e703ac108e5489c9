#pragma once

#include <vector>

#include "graph/recipe.hpp"
#include "maths/box.hpp"

namespace snugnet {

inline constexpr float usual_overlap = 0.45F;

/// Non-maximum suppression within each class. The survivors come back with the most confident first.
/// The candidates' order plays no part, even on ties. Those with a number that is not finite are dropped.
std::vector<Detection> suppress_overlaps(std::vector<Detection> candidates, const Suppression& rule,
                                         float most_overlap = usual_overlap);

}  // namespace snugnet
