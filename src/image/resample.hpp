#pragma once

#include <span>

#include "image/image.hpp"
#include "maths/colour.hpp"

namespace snugnet {

/// Pixels that lie elsewhere, laid out as an Image's.
struct ImageView {
  Shape shape;
  std::span<const uint8_t> pixels;
  bool bgr = false;  // blue comes first, as in OpenCV

  ImageView() = default;
  ImageView(const Image& image) : shape(image.shape), pixels(image.pixels) {}
  ImageView(Shape sides, std::span<const uint8_t> bytes, bool blue_first)
      : shape(sides), pixels(bytes), bgr(blue_first && sides.channels == 3) {}
};

/// The two rows, or columns, of an image that make one of the result. The second is the first or the next. What their
/// weights lack of 1 is background.
struct Tap {
  int32_t first = 0;
  int32_t second = 0;
  float first_weight = 0;
  float second_weight = 0;

  /// Linear interpolation at `position`, where the image has the whole positions from 0 to `length` - 1.
  static Tap at(double position, int64_t length);
};

struct Resampling {
  std::span<const Tap> rows;
  std::span<const Tap> columns;
  Rgb background;  // a grey image takes its red
  ColourShift colour;
};

/// Writes a pixel for each row and column, in grey or RGB as the image is. The result's rows are `row_bytes` apart.
void resample(const ImageView& image, const Resampling& resampling, std::span<uint8_t> result, int64_t row_bytes);

}  // namespace snugnet
