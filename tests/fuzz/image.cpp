#include "image/image.hpp"

#include "base/checksum.hpp"
#include "fuzz/harness.hpp"

namespace snugnet::fuzz::target {
namespace {

/// libpng would refuse every changed header for its checksum alone.
std::string with_sound_png_header(std::string bytes) {
  constexpr size_t start = 12;
  constexpr size_t end = 29;
  if (!bytes.starts_with("\x89PNG") || bytes.size() < end + 4) return bytes;
  const std::string_view header = std::string_view(bytes).substr(start, end - start);
  const uint32_t big_endian = __builtin_bswap32(checksum_of({&header, 1}));
  return bytes.replace(end, 4, bytes_of_one(big_endian));
}

}  // namespace

/// An image file of any format. Its length chooses between grey and colour.
void image(std::string_view input) {
  const int64_t channels = input.size() % 2 == 0 ? 3 : 1;
  const Image read = read_image(write_scratch("image", with_sound_png_header(std::string(input))), channels);
  require(read.shape.channels == channels && !read.pixels.empty() && std::ssize(read.pixels) == values_in(read.shape),
          "an image has the pixels of its shape");
}

}  // namespace snugnet::fuzz::target
