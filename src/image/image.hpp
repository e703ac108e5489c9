#pragma once

#include <cstdint>
#include <vector>

#include "base/file.hpp"
#include "graph/shape.hpp"

namespace snugnet {

/// Rows of interleaved bytes: grey or RGB.
struct Image {
  Shape shape;
  std::vector<uint8_t> pixels;
};

/// A place in an image, in pixels from its top left corner.
struct Point {
  float x = 0;
  float y = 0;
};

/// Larger images are refused before anything is allocated for them.
inline constexpr int64_t most_image_pixels = int64_t{1} << 27;

/// Throws InputError unless images can be read with this many channels.
void check_image_channels(int64_t channels);

/// A file may hold its image turned or mirrored, with a tag that says so. Viewers obey it; some labelling tools do not.
enum class Orientation : uint8_t { as_viewed, as_stored };

/// Decodes by content, not by name, to 1 or 3 channels. Throws InputError.
Image read_image(const Path& path, int64_t channels, Orientation orientation = Orientation::as_viewed);

struct TaggedImage {
  Image image;
  bool has_tag = false;  // so that the orientations differ
};

/// As read_image().
TaggedImage read_tagged_image(const Path& path, int64_t channels, Orientation orientation);

/// From grey to colour or back, if it is not so already.
Image with_channels(Image image, int64_t channels);

/// The usual ones. An image may have any.
inline constexpr std::string_view image_endings = ".jpg .jpeg .png .webp .bmp .tif .tiff";

inline bool fits_jpeg(Size size) { return size.height <= 65500 && size.width <= 65500; }

/// Writes a PNG or a JPEG, as the name's ending says.
void write_image(const Path& path, const Image& image);

}  // namespace snugnet
