#pragma once

#include "data/audit.hpp"
#include "data/checked_images.hpp"
#include "data/image_set.hpp"

namespace snugnet {

/// Of a set's usable images.
struct ImageSurvey {
  Size smallest = {0, 0};  // by the count of pixels
  Size largest = {0, 0};
  int64_t turned = 0;  // by their EXIF orientation

  Bytes largest_bytes(int64_t channels) const { return channels * largest.height * largest.width; }
};

/// Decodes every image that is not remembered, so that a damaged one stops a run before it starts. Those that it
/// reports are left out of the set.
ImageSurvey check_images(ImageSet& set, int64_t channels, CheckedImages& memory, const Audit& audit);

}  // namespace snugnet
