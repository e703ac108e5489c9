#pragma once

#include "data/typical_size.hpp"
#include "tasks/detection/detection_set.hpp"

namespace snugnet {

/// An input of the images' shape, at which the smaller objects are large enough to be found.
Proportions suited_detector_size(const DetectionSet& set, double usual_side);

}  // namespace snugnet
