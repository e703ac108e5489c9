#pragma once

#include <string_view>

#include "image/image.hpp"

namespace snugnet {

/// The orientation in an EXIF block, which starts with a TIFF header. 1, upright, if there is none.
int exif_orientation(std::string_view exif);

/// Undoes an orientation from 2 to 8.
Image turned_upright(const Image& stored, int orientation);

}  // namespace snugnet
