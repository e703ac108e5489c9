#include "data/codecs/orientation.hpp"

#include <algorithm>

namespace snugnet {

int exif_orientation(std::string_view exif) {
  constexpr uint64_t orientation_tag = 0x112;
  constexpr uint64_t entry_bytes = 12;
  const bool little_endian = exif.starts_with("II");
  const auto number = [&](uint64_t at, uint64_t bytes) {
    uint64_t value = 0;
    for (uint64_t i = 0; i < bytes && at + bytes <= exif.size(); ++i) {
      value = value << 8U | static_cast<uint8_t>(exif[at + (little_endian ? bytes - 1 - i : i)]);
    }
    return value;
  };
  const uint64_t directory = number(4, 4);
  for (uint64_t i = 0; i < number(directory, 2); ++i) {
    const uint64_t entry = directory + 2 + i * entry_bytes;
    if (number(entry, 2) == orientation_tag) return static_cast<int>(number(entry + 8, 2));
  }
  return 1;
}

Image turned_upright(const Image& stored, int orientation) {
  const bool transposed = orientation >= 5;
  const bool columns_reversed = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool rows_reversed = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const auto [channels, height, width] = stored.shape;
  Image upright = {transposed ? Shape{channels, width, height} : stored.shape, {}};
  upright.pixels.resize(stored.pixels.size());
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const int64_t row = rows_reversed ? height - 1 - y : y;
      const int64_t column = columns_reversed ? width - 1 - x : x;
      const int64_t place = transposed ? column * height + row : row * width + column;
      std::copy_n(&stored.pixels[(y * width + x) * channels], channels, &upright.pixels[place * channels]);
    }
  }
  return upright;
}

}  // namespace snugnet
