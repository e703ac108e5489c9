#include <png.h>

#include <algorithm>
#include <new>

#include "base/error.hpp"
#include "image/codecs/codecs.hpp"
#include "image/codecs/orientation.hpp"

namespace snugnet {
namespace {

void on_error(png_struct* png, const char* message) {
  static_cast<ErrorTrap*>(png_get_error_ptr(png))->spring(message);
}

void on_warning(png_struct* /*png*/, const char* /*message*/) {}

void on_read(png_struct* png, uint8_t* into, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, cut_short);
  std::copy_n(rest.data(), count, into);
  rest.remove_prefix(count);
}

/// Owns libpng's state for reading.
struct Reader {
  ErrorTrap trap;
  png_struct* png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &trap, on_error, on_warning);
  png_info* info = png_create_info_struct(png);

  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  int orientation() const {
    uint8_t* exif = nullptr;
    png_uint_32 size = 0;
    png_get_eXIf_1(png, info, &size, &exif);
    return exif_orientation({reinterpret_cast<const char*>(exif), size});
  }
};

}  // namespace

// libpng's simplified reader is no use here: it converts gamma, and a network must see the values as they are stored.
StoredImage decode_png(std::string_view bytes) {
  Reader reader;
  if (reader.info == nullptr) throw std::bad_alloc();
  png_struct* png = reader.png;
  png_info* info = reader.info;
  constexpr int64_t best_deflation = 1032;
  int64_t most_held = 8 * best_deflation * std::ssize(bytes);
  int passes = 0;
  reader.trap.run<BadImage>([&] {
    png_set_read_fn(png, &bytes, on_read);
    png_read_info(png, info);
    most_held /= int64_t{png_get_bit_depth(png, info)} * png_get_channels(png, info);
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  Image image = allocate_claimed_image(
      {png_get_channels(png, info), png_get_image_height(png, info), png_get_image_width(png, info)}, most_held);
  const int64_t row_bytes = image.shape.width * image.shape.channels;
  reader.trap.run<BadImage>([&] {
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < image.shape.height; ++y) png_read_row(png, &image.pixels[y * row_bytes], nullptr);
    }
  });
  return {std::move(image), reader.orientation()};
}

std::string encode_png(const Image& image) {
  png_image png = {.version = PNG_IMAGE_VERSION,
                   .width = static_cast<png_uint_32>(image.shape.width),
                   .height = static_cast<png_uint_32>(image.shape.height),
                   .format = image.shape.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) == 0) {
    throw Error(png.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace snugnet
