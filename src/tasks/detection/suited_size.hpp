#pragma once

#include "data/typical_size.hpp"
#include "tasks/detection/detection_set.hpp"

namespace snugnet {

/// An input of the images' shape, at which the smaller objects are large enough to be found, and the larger
/// ones within an anchor-free head's reach.
Proportions suited_detector_size(const DetectionSet& set, double usual_side);

/// Of those that are beyond that reach.
void warn_of_long_boxes(const DetectionSet& set, Size input, const Warn& warn);

}  // namespace snugnet
