#pragma once

#include "data/image_set.hpp"
#include "graph/recipe.hpp"
#include "tasks/inference.hpp"

namespace snugnet {

/// Calls `found` for each image in order, with its joints in pixels. The network sees the whole image.
void find_joints(Inference& inference, const Model& model, const ImageSet& images, const TakeFindings<Point>& found);

using KnownJoints = std::function<std::vector<Point>(int64_t index)>;

/// The same, but the network sees each image cut round its known joints, as in training.
void find_round(Inference& inference, const Model& model, const ImageSet& images, const KnownJoints& known,
                const TakeFindings<Point>& found);

}  // namespace snugnet
