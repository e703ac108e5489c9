#pragma once

#include <png.h>
#include <tiffio.h>

#include <cstdio>  // jpeglib.h needs it first
#include <cstdlib>
#include <functional>
#include <string>

#include <jpeglib.h>

#include <webp/encode.h>
#include "image/image.hpp"

// Image files of the kinds that Snugnet reads but never writes.
namespace snugnet::testing {

inline std::string little_endian(int64_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> 8 * i);
  return text;
}

/// Four channels are inverted CMYK.
inline std::string jpeg_file(Image image, bool progressive = false) {
  const int64_t channels = image.shape.channels;
  jpeg_error_mgr errors = {};
  jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&jpeg);
  uint8_t* buffer = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &buffer, &size);
  jpeg.image_height = image.shape.height;
  jpeg.image_width = image.shape.width;
  jpeg.input_components = channels;
  jpeg.in_color_space = channels == 4 ? JCS_CMYK : channels == 3 ? JCS_RGB : JCS_GRAYSCALE;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, 100, TRUE);
  if (progressive) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  for (int64_t y = 0; y < image.shape.height; ++y) {
    uint8_t* row = &image.pixels[y * image.shape.width * channels];
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string bytes(reinterpret_cast<char*>(buffer), size);
  std::free(buffer);
  return bytes;
}

/// Adds an EXIF block that holds only an orientation.
inline std::string with_orientation(const std::string& jpeg, char orientation, bool big_endian = false) {
  using namespace std::string_literals;
  const std::string exif = big_endian ? "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + orientation + "\0\0"s
                                      : "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"s + orientation + "\0\0\0"s;
  return jpeg.substr(0, 2) + "\xFF\xE1\0"s + static_cast<char>(exif.size() + 8) + "Exif\0\0"s + exif + jpeg.substr(2);
}

/// One row of pixels, interlaced. `annotate` adds chunks.
inline std::string png_file(int width, int bits, int colour_type, std::vector<uint8_t> row,
                            const std::function<void(png_struct*, png_info*)>& annotate = {}) {
  std::string bytes;
  png_struct* png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_info* info = png_create_info_struct(png);
  const auto append = [](png_struct* self, uint8_t* data, size_t size) {
    static_cast<std::string*>(png_get_io_ptr(self))->append(data, data + size);
  };
  png_set_write_fn(png, &bytes, append, [](png_struct*) {});
  png_set_IHDR(png, info, width, 1, bits, colour_type, PNG_INTERLACE_ADAM7, 0, 0);
  if (annotate) annotate(png, info);
  png_write_info(png, info);
  uint8_t* rows = row.data();
  png_write_image(png, &rows);
  png_write_end(png, info);
  png_destroy_write_struct(&png, &info);
  return bytes;
}

/// A fourth channel is alpha.
inline void write_tiff(const Path& path, Image image, int orientation = 1) {
  TIFF* tiff = TIFFOpen(path.c_str(), "w");
  const auto set = [&](uint32_t tag, int64_t value) { TIFFSetField(tiff, tag, static_cast<int>(value)); };
  set(TIFFTAG_IMAGELENGTH, image.shape.height);
  set(TIFFTAG_IMAGEWIDTH, image.shape.width);
  set(TIFFTAG_SAMPLESPERPIXEL, image.shape.channels);
  set(TIFFTAG_BITSPERSAMPLE, 8);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_PHOTOMETRIC, image.shape.channels == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  set(TIFFTAG_COMPRESSION, COMPRESSION_LZW);
  set(TIFFTAG_ORIENTATION, orientation);
  uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
  if (image.shape.channels == 4) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
  TIFFWriteEncodedStrip(tiff, 0, image.pixels.data(), std::ssize(image.pixels));
  TIFFClose(tiff);
}

inline std::string bmp_file(const Image& rgb, bool top_row_first) {
  const int64_t height = rgb.shape.height;
  const int64_t width = rgb.shape.width;
  std::string bytes = "BM" + little_endian(0, 8) + little_endian(54, 4) + little_endian(40, 4) +
                      little_endian(width, 4) + little_endian(top_row_first ? -height : height, 4) +
                      little_endian(1, 2) + little_endian(24, 2) + std::string(24, '\0');
  for (int64_t y = 0; y < height; ++y) {
    const uint8_t* pixel = &rgb.pixels[3 * width * (top_row_first ? y : height - 1 - y)];
    for (int64_t x = 0; x < width; ++x, pixel += 3)
      bytes += little_endian(pixel[0] << 16 | pixel[1] << 8 | pixel[2], 3);
    bytes.append(width % 4, '\0');
  }
  return bytes;
}

inline std::string ppm_file(const Image& rgb) {
  return "P6\n# a comment\n" + std::to_string(rgb.shape.width) + ' ' + std::to_string(rgb.shape.height) + "\n255\n" +
         std::string(rgb.pixels.begin(), rgb.pixels.end());
}

/// Smooth, so that JPEG loses little, and different in every direction and channel.
inline Image ramps(Shape shape) {
  Image image = {shape, {}};
  for (int64_t y = 0; y < shape.height; ++y) {
    for (int64_t x = 0; x < shape.width; ++x) {
      for (int64_t channel = 0; channel < shape.channels; ++channel) {
        image.pixels.push_back(30 * channel + 100 * x / shape.width + 20 * (3 - channel) * y / shape.height);
      }
    }
  }
  return image;
}

/// Of an RGB image.
inline std::string webp_file(const Image& image, bool lossless) {
  const auto width = static_cast<int>(image.shape.width);
  const auto height = static_cast<int>(image.shape.height);
  uint8_t* bytes = nullptr;
  const size_t size = lossless ? WebPEncodeLosslessRGB(image.pixels.data(), width, height, 3 * width, &bytes)
                               : WebPEncodeRGB(image.pixels.data(), width, height, 3 * width, 95, &bytes);
  std::string file(reinterpret_cast<const char*>(bytes), size);
  WebPFree(bytes);
  return file;
}

}  // namespace snugnet::testing
