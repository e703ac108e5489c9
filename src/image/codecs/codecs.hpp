#pragma once

#include <csetjmp>
#include <stdexcept>
#include <string>
#include <string_view>

#include "image/image.hpp"

namespace snugnet {

/// Why some bytes are no usable image. read_image() adds the file's name.
class BadImage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr const char* cut_short = "the file ends before the image does";

/// An image as its file holds it: grey or RGB, and not yet turned.
struct StoredImage {
  Image image;
  int orientation = 1;  // as EXIF and TIFF number them
};

/// Throws BadImage if an image of this size has no pixels, or too many.
void check_pixel_count(Size size);

/// A black image. Throws as check_pixel_count() does.
Image allocate_image(Shape shape);

/// The same for what a header claims. `most_held` is the count of pixels that a file of its length can hold at the
/// very most, so one that is cut short or lies costs no memory.
Image allocate_claimed_image(Shape shape, int64_t most_held);

/// A colour JPEG holds its grey version ready, which `prefer_grey` asks for.
StoredImage decode_jpeg(std::string_view bytes, bool prefer_grey);
StoredImage decode_png(std::string_view bytes);
StoredImage decode_tiff(std::string_view bytes);
StoredImage decode_webp(std::string_view bytes);
StoredImage decode_bitmap(std::string_view bytes);  // BMP, PGM and PPM

std::string encode_jpeg(const Image& image, int quality = 95);
std::string encode_png(const Image& image);

/// libjpeg and libpng report an error by a long jump, which must skip no destructor.
struct ErrorTrap {
  std::jmp_buf landing = {};
  std::string reason;

  /// For the library's error handler.
  [[noreturn]] void spring(const char* message) {
    reason = message;
    std::longjmp(landing, 1);
  }

  /// Turns a jump out of `calls` into a `Failure`. They may hold no object that has a destructor.
  template <class Failure, class Calls>
  void run(const Calls& calls) {
    if (setjmp(landing) != 0) throw Failure(reason);
    calls();
  }
};

}  // namespace snugnet
