#pragma once

#include "graph/recipe.hpp"
#include "tasks/detection/average_precision.hpp"
#include "tasks/detection/detection_set.hpp"
#include "tasks/detection/suppression.hpp"
#include "tasks/inference.hpp"

namespace snugnet {

struct DetectionLimits {
  float least_confidence = 0;
  float most_overlap = usual_overlap;
};

/// Calls `found` for each image in order, with boxes as fractions of the image.
void detect(Inference& inference, const Model& model, const ImageSet& images, const DetectionLimits& limits,
            const TakeFindings<Detection>& found);

DetectionScore score_detector(Inference& inference, const Model& model, const DetectionSet& set, float least_iou,
                              float threshold, int64_t recall_points);

}  // namespace snugnet
