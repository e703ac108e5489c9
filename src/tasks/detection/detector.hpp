#pragma once

#include "data/image_set.hpp"
#include "graph/recipe.hpp"
#include "tasks/detection/suppression.hpp"
#include "tasks/inference.hpp"

namespace snugnet {

struct DetectionLimits {
  float least_confidence = 0;
  std::optional<float> most_overlap;  // in place of the model's
};

/// Calls `found` for each image in order, with boxes as fractions of the image.
void detect(Inference& inference, const Model& model, const ImageSet& images, const DetectionLimits& limits,
            const TakeFindings<Detection>& found);

}  // namespace snugnet
