#pragma once

#include <span>

#include "image/resample.hpp"
#include "maths/box.hpp"

namespace snugnet {

inline constexpr Rgb mid_grey = {full_intensity / 2, full_intensity / 2, full_intensity / 2};

/// Resizes an image for inference: stretched, or centred on mid grey. Darknet aligns the centres of the corner pixels,
/// and OpenCV their outer edges. Returns where the image lies in the result.
Box fit_image(const ImageView& image, Size size, bool letterbox, std::span<uint8_t> pixels, bool aligns_corners = true);

/// Scales an image, in the same way, until it just covers `size` and a margin. Then takes the middle.
void fill_with_image(const ImageView& image, Size size, int64_t margin, std::span<uint8_t> pixels,
                     bool aligns_corners = true);

/// Turns a box in the fitted image into one in the original. `placement` is fit_image's result.
Box to_original(const Box& box, const Box& placement);

}  // namespace snugnet
