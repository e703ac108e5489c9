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

/// Decodes by content, not by name, to 1 or 3 channels, turned as a viewer shows it. Throws InputError.
Image read_image(const Path& path, int64_t channels);

/// Writes a PNG or a JPEG, as the name's ending says.
void write_image(const Path& path, const Image& image);

}  // namespace snugnet
