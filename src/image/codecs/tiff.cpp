#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>

#include "image/codecs/codecs.hpp"

namespace snugnet {
namespace {

/// A file in memory, and the functions through which libtiff reads it.
struct MemoryFile {
  std::string_view bytes;
  toff_t position = 0;

  static MemoryFile& of(thandle_t handle) { return *static_cast<MemoryFile*>(handle); }

  static tmsize_t read(thandle_t handle, void* into, tmsize_t wanted) {
    MemoryFile& file = of(handle);
    if (file.position > file.bytes.size()) return 0;
    const size_t count = file.bytes.copy(static_cast<char*>(into), wanted, file.position);
    file.position += count;
    return static_cast<tmsize_t>(count);
  }
  static toff_t seek(thandle_t handle, toff_t offset, int from) {
    MemoryFile& file = of(handle);
    return file.position = offset + (from == SEEK_CUR ? file.position : from == SEEK_END ? file.bytes.size() : 0);
  }
  static toff_t size(thandle_t handle) { return of(handle).bytes.size(); }
  static int map(thandle_t handle, void** base, toff_t* length) {
    *base = const_cast<char*>(of(handle).bytes.data());  // only read through
    *length = size(handle);
    return 1;
  }
  static void unmap(thandle_t /*handle*/, void* /*base*/, toff_t /*length*/) {}
  static tmsize_t write(thandle_t /*handle*/, void* /*from*/, tmsize_t /*count*/) { return 0; }
  static int close(thandle_t /*handle*/) { return 0; }
};

using Tiff = std::unique_ptr<TIFF, decltype(&TIFFClose)>;

Tiff open_silently(MemoryFile& file) {
  // Handlers for one file came only with libtiff 4.5.
  static std::once_flag once;
  std::call_once(once, [] {
    TIFFSetErrorHandler(nullptr);
    TIFFSetWarningHandler(nullptr);
  });
  return {TIFFClientOpen("image", "r", &file, MemoryFile::read, MemoryFile::write, MemoryFile::seek, MemoryFile::close,
                         MemoryFile::size, MemoryFile::map, MemoryFile::unmap),
          TIFFClose};
}

template <class Value>
Value field(const Tiff& tiff, uint32_t tag) {
  Value value = 0;
  TIFFGetFieldDefaulted(tiff.get(), tag, &value);
  return value;
}

/// libtiff allocates and clears a whole strip or tile before it decodes any of it.
void check_piece_size(const Tiff& tiff, Bytes file_bytes) {
  const uint64_t piece_bytes = TIFFIsTiled(tiff.get()) != 0 ? TIFFTileSize64(tiff.get()) : TIFFStripSize64(tiff.get());
  if (piece_bytes > std::clamp(4096 * file_bytes, 32 * mebibyte, gibibyte)) {
    throw BadImage("its strips or tiles are too large for a file of its length");
  }
}

/// libtiff multiplies the colours by alpha, unless the file says that this has been done.
void leave_colours_as_stored(const Tiff& tiff) {
  uint16_t count = 0;
  uint16_t* kinds = nullptr;
  if (TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) == 0 || count != 1) return;
  uint16_t multiplied = EXTRASAMPLE_ASSOCALPHA;
  TIFFSetField(tiff.get(), TIFFTAG_EXTRASAMPLES, 1, &multiplied);
}

}  // namespace

StoredImage decode_tiff(std::string_view bytes) {
  MemoryFile file = {bytes};
  const Tiff tiff = open_silently(file);
  if (!tiff) throw BadImage("its TIFF directory is damaged or cut off");
  std::array<char, 1024> reason = {};
  if (TIFFRGBAImageOK(tiff.get(), reason.data()) == 0) throw BadImage(reason.data());
  const auto height = field<uint32_t>(tiff, TIFFTAG_IMAGELENGTH);
  const auto width = field<uint32_t>(tiff, TIFFTAG_IMAGEWIDTH);
  check_pixel_count({height, width});
  check_piece_size(tiff, std::ssize(bytes));

  // Asking for the file's own orientation gives the rows as they are stored.
  const auto orientation = field<uint16_t>(tiff, TIFFTAG_ORIENTATION);
  leave_colours_as_stored(tiff);
  // Some of TIFF's codes have no best ratio to judge the file's length by. Pages that calloc() gives take memory only
  // once they are written.
  const size_t count = size_t{height} * width;
  const std::unique_ptr<uint32_t, decltype(&std::free)> memory(
      static_cast<uint32_t*>(std::calloc(count, sizeof(uint32_t))), std::free);
  if (!memory) throw std::bad_alloc();
  const std::span packed(memory.get(), count);
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height, packed.data(), orientation, /*stop on error*/ 1) == 0) {
    throw BadImage("its pixels are damaged or cut off");
  }
  Image image = allocate_image({3, height, width});
  for (size_t i = 0; i < packed.size(); ++i) {
    image.pixels[3 * i] = TIFFGetR(packed[i]);
    image.pixels[3 * i + 1] = TIFFGetG(packed[i]);
    image.pixels[3 * i + 2] = TIFFGetB(packed[i]);
  }
  return {std::move(image), orientation};
}

}  // namespace snugnet
