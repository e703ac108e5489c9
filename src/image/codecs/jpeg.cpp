#include <array>
#include <cstdio>  // jpeglib.h needs it first

#include <jpeglib.h>

#include <jerror.h>

#include "base/error.hpp"
#include "image/codecs/codecs.hpp"
#include "image/codecs/orientation.hpp"

namespace snugnet {
namespace {

constexpr int exif_marker = JPEG_APP0 + 1;
constexpr int most_scans = 500;  // encoders write about ten, and each costs a pass over the image

ErrorTrap& trap_of(j_common_ptr codec) { return *static_cast<ErrorTrap*>(codec->client_data); }

void on_error(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message = {};
  codec->err->format_message(codec, message.data());
  trap_of(codec).spring(message.data());
}

/// libjpeg only warns when it makes up pixels. Its other warnings are about harmless quirks of cameras.
void on_message(j_common_ptr codec, int /*level*/) {
  const int code = codec->err->msg_code;
  if (code == JWRN_JPEG_EOF) trap_of(codec).spring(cut_short);
  if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) on_error(codec);
}

void on_progress(j_common_ptr codec) {
  if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > most_scans) {
    trap_of(codec).spring("it has too many progressive scans");
  }
}

/// Owns libjpeg's state for compression or for decompression.
template <class State>
struct Codec {
  State state = {};
  jpeg_error_mgr errors = {};
  ErrorTrap trap;

  Codec() {
    state.err = jpeg_std_error(&errors);
    state.client_data = &trap;
    errors.error_exit = on_error;
    errors.emit_message = on_message;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&state)); }
};

int orientation_of(const jpeg_decompress_struct& jpeg) {
  constexpr std::string_view name("Exif\0\0", 6);
  for (const auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (block.starts_with(name)) return exif_orientation(block.substr(name.size()));
  }
  return 1;
}

/// JPEG files hold inks inverted, as Adobe's programs began to: 255 is bare paper.
Image inks_to_rgb(const Image& inks) {
  Image rgb = allocate_image({3, inks.shape.height, inks.shape.width});
  for (size_t pixel = 0; pixel < inks.pixels.size() / 4; ++pixel) {
    const uint8_t* ink = &inks.pixels[4 * pixel];
    for (size_t channel = 0; channel < 3; ++channel)
      rgb.pixels[3 * pixel + channel] = (ink[channel] * ink[3] + 127) / 255;
  }
  return rgb;
}

}  // namespace

StoredImage decode_jpeg(std::string_view bytes, bool prefer_grey) {
  jpeg_progress_mgr progress = {.progress_monitor = on_progress};
  Codec<jpeg_decompress_struct> codec;
  jpeg_decompress_struct& jpeg = codec.state;
  codec.trap.run<BadImage>([&] {
    jpeg_create_decompress(&jpeg);
    jpeg.progress = &progress;
    jpeg_mem_src(&jpeg, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg, exif_marker, 0xFFFF);
    jpeg_read_header(&jpeg, TRUE);
  });
  const bool inks = jpeg.num_components == 4;
  const int64_t channels = inks ? 4 : prefer_grey ? 1 : 3;
  jpeg.out_color_space = inks ? JCS_CMYK : prefer_grey ? JCS_GRAYSCALE : JCS_RGB;
  // A Huffman code spends at least one bit on each block of 8 x 8. An arithmetic code may spend next to none.
  const int64_t most_held = jpeg.arith_code != FALSE ? most_image_pixels : int64_t{8} * 8 * 8 * std::ssize(bytes);
  Image image = allocate_claimed_image({channels, jpeg.image_height, jpeg.image_width}, most_held);
  codec.trap.run<BadImage>([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      uint8_t* row = &image.pixels[jpeg.output_scanline * image.shape.width * channels];
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
  });
  return {inks ? inks_to_rgb(image) : std::move(image), orientation_of(jpeg)};
}

std::string encode_jpeg(const Image& image, int quality) {
  // libjpeg would move a buffer that it outgrows, so this one has room for the worst case.
  std::string bytes(2 * (image.shape.height + 16) * (image.shape.width + 16) * image.shape.channels + 2048, '\0');
  auto* buffer = reinterpret_cast<uint8_t*>(bytes.data());
  unsigned long size = bytes.size();
  Codec<jpeg_compress_struct> codec;
  jpeg_compress_struct& jpeg = codec.state;
  codec.trap.run<Error>([&] {
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &buffer, &size);
    jpeg.image_height = image.shape.height;
    jpeg.image_width = image.shape.width;
    jpeg.input_components = image.shape.channels;
    jpeg.in_color_space = image.shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, quality, TRUE);
    // Colour at full resolution, or thin coloured lines would smear.
    jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&jpeg, TRUE);
    while (jpeg.next_scanline < jpeg.image_height) {
      auto* row = const_cast<uint8_t*>(&image.pixels[jpeg.next_scanline * image.shape.width * image.shape.channels]);
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
  });
  ensure(buffer == reinterpret_cast<uint8_t*>(bytes.data()), "a JPEG takes under two bytes for each value");
  bytes.resize(size);
  return bytes;
}

}  // namespace snugnet
