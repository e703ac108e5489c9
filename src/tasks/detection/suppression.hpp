#pragma once

#include <vector>

#include "graph/recipe.hpp"
#include "maths/box.hpp"

namespace snugnet {

/// Non-maximum suppression within each class. The survivors come back with the most confident first.
/// The candidates' order plays no part, even on ties. Those with a number that is not finite are dropped.
std::vector<Detection> suppress_overlaps(std::vector<Detection> candidates, const Suppression& rule);

}  // namespace snugnet
