#pragma once

#include <span>

#include "image/resample.hpp"
#include "maths/box.hpp"

namespace snugnet {

/// Resizes an image for inference, with corners aligned as Darknet does: stretched, or centred on mid grey.
/// Returns where the image lies in the result.
Box fit_image(const ImageView& image, Size size, bool letterbox, std::span<uint8_t> pixels);

/// Scales an image, in the same way, until it just covers `size` and a margin. Then takes the middle.
void fill_with_image(const ImageView& image, Size size, int64_t margin, std::span<uint8_t> pixels);

/// Turns a box in the fitted image into one in the original. `placement` is fit_image's result.
Box to_original(const Box& box, const Box& placement);

}  // namespace snugnet
