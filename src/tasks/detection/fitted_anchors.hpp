#pragma once

#include "graph/recipe.hpp"
#include "tasks/detection/detection_set.hpp"

namespace snugnet {

/// The anchors that suit these boxes at the model's size, as a cfg writes them. The same set gives the same ones.
std::string fitted_anchors(const DetectionSet& set, const Model& model);

}  // namespace snugnet
