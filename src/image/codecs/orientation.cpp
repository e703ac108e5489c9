#include "image/codecs/orientation.hpp"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string>

namespace snugnet {

int exif_orientation(std::string_view exif) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);  // which would add and rewrite tags
  const std::string block = std::string("Exif\0\0", 6).append(exif);          // libexif wants JPEG's prefix
  exif_data_load_data(data.get(), reinterpret_cast<const uint8_t*>(block.data()), static_cast<unsigned>(block.size()));
  // The other directories may hold the thumbnail's orientation.
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < sizeof(ExifShort)) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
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
