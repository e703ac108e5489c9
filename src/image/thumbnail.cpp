#include "image/thumbnail.hpp"

#include <algorithm>

#include "image/codecs/codecs.hpp"
#include "image/fit_image.hpp"

namespace snugnet {
namespace {

/// Each pixel is the mean of those that it covers. The result is no larger than the image.
void shrink(const Image& image, Image& result) {
  const auto [channels, height, width] = image.shape;
  const Size size = result.shape.size();
  uint8_t* out = result.pixels.data();
  for (int64_t y = 0; y < size.height; ++y) {
    const int64_t top = y * height / size.height;
    const int64_t bottom = divide_up((y + 1) * height, size.height);
    for (int64_t x = 0; x < size.width; ++x) {
      const int64_t left = x * width / size.width;
      const int64_t right = divide_up((x + 1) * width, size.width);
      const int64_t count = (bottom - top) * (right - left);
      for (int64_t channel = 0; channel < channels; ++channel) {
        int64_t sum = count / 2;
        for (int64_t row = top; row < bottom; ++row) {
          for (int64_t column = left; column < right; ++column)
            sum += image.pixels[(row * width + column) * channels + channel];
        }
        *out++ = static_cast<uint8_t>(sum / count);
      }
    }
  }
}

}  // namespace

Image thumbnail(const Image& image, int64_t longer_side) {
  const auto [channels, height, width] = image.shape;
  const int64_t longer = std::max(height, width);
  const auto scaled = [&](int64_t side) { return std::max<int64_t>(1, (side * longer_side + longer / 2) / longer); };
  Image result = allocate_image({channels, scaled(height), scaled(width)});
  if (longer >= 2 * longer_side) {
    shrink(image, result);
  } else {
    fit_image(image, result.shape.size(), false, result.pixels);
  }
  return result;
}

std::string as_small_jpeg(const Image& image) { return encode_jpeg(image, 75); }

}  // namespace snugnet
