#pragma once

#include <string>

#include "image/image.hpp"

namespace snugnet {

/// The image in its own proportions, with this longer side. It is for the eye: unlike fit_image(), it averages the
/// pixels that it drops.
Image thumbnail(const Image& image, int64_t longer_side);

/// At a quality that suits a page of many.
std::string as_small_jpeg(const Image& image);

}  // namespace snugnet
