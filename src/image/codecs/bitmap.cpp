#include <stb/stb_image.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "image/codecs/codecs.hpp"

namespace snugnet {
namespace {

/// Feeds stb_image, and notices what stb_image does not: that the file ends too early.
struct Feed {
  std::string_view rest;
  const char* read_ahead = nullptr;  // stb_image's own buffer, which the file need not fill
  bool ran_dry = false;

  static int read(void* self, char* into, int wanted) {
    Feed& feed = *static_cast<Feed*>(self);
    if (feed.read_ahead == nullptr) feed.read_ahead = into;
    const auto count = static_cast<int>(feed.rest.copy(into, wanted));
    feed.ran_dry |= count < (into == feed.read_ahead ? 1 : wanted);
    feed.rest.remove_prefix(count);
    return count;
  }
  static void skip(void* self, int count) {
    std::string_view& rest = static_cast<Feed*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(count, rest.size()));
  }
  static int at_end(void* self) { return static_cast<Feed*>(self)->rest.empty() ? 1 : 0; }
};

constexpr stbi_io_callbacks callbacks = {Feed::read, Feed::skip, Feed::at_end};

struct Decoded {
  std::unique_ptr<void, decltype(&stbi_image_free)> values = {nullptr, stbi_image_free};

  /// `channels` is 0 for as many as are stored.
  template <class Load>
  Decoded(const Load& load, std::string_view bytes, int channels) {
    Feed feed = {bytes};
    int unused = 0;
    values.reset(load(&callbacks, &feed, &unused, &unused, &unused, channels));
    if (feed.ran_dry) throw BadImage(cut_short);
    if (!values) throw BadImage("it is damaged, or a compressed BMP");
  }

  const uint8_t* bytes() const { return static_cast<const uint8_t*>(values.get()); }
};

/// Which byte of a 16-bit value is the high one. Some releases of stb_image leave PNM's big-endian order.
size_t high_byte() {
  const Decoded probe(stbi_load_16_from_callbacks, "P5 1 1 65535 \x02\x01", 0);
  return probe.bytes()[0] == 2 ? 0 : 1;
}

}  // namespace

StoredImage decode_bitmap(std::string_view bytes) {
  int width = 0;
  int height = 0;  // negative in a BMP that starts with its top row
  int channels = 0;
  Feed header = {bytes};
  if (stbi_info_from_callbacks(&callbacks, &header, &width, &height, &channels) == 0) {
    throw BadImage("it is damaged, or a compressed BMP");
  }
  channels = channels == 1 ? 1 : 3;
  const int64_t pixels_per_byte = bytes.starts_with("BM") ? 8 : 1;
  Image image =
      allocate_claimed_image({channels, std::abs(int64_t{height}), width}, pixels_per_byte * std::ssize(bytes));
  header = {bytes};
  if (stbi_is_16_bit_from_callbacks(&callbacks, &header) != 0) {
    const Decoded wide(stbi_load_16_from_callbacks, bytes, 0);
    const uint8_t* high = wide.bytes() + high_byte();
    for (size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = high[2 * i];
  } else {
    std::copy_n(Decoded(stbi_load_from_callbacks, bytes, channels).bytes(), image.pixels.size(), image.pixels.data());
  }
  return {std::move(image)};
}

}  // namespace snugnet
