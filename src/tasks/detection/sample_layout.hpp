#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/recipe.hpp"
#include "image/rectangle.hpp"
#include "maths/colour.hpp"
#include "maths/random.hpp"

namespace snugnet {

inline constexpr size_t mosaic_tiles = 4;

/// One image's part in a training sample: all that is random about it, and no pixels.
/// The `crop` of the image is mirrored if so marked, stretched over `frame`, and shown within `area`.
struct Tile {
  Size image;
  Rectangle crop;   // in the image; what lies outside it has the image's mean colour
  Rectangle frame;  // in the sample, and of the sample's size
  Rectangle area;   // in the sample, and within the frame
  bool mirrored = false;
  ColourShift colour;
  bool upside_down = false;
  std::optional<Rgb> background;  // in place of the image's mean colour
  float least_shown = 0;          // of a box's area, for it to count
};

/// Which of a set's images make a sample: one, or four for a mosaic.
std::vector<int64_t> draw_images(Random& random, const Augmentation& augmentation, int64_t set_size);

/// A tile for each of these images. Together their areas cover the sample.
std::vector<Tile> draw_tiles(Random& random, const Recipe& recipe, std::span<const Size> images, Size sample);

/// What the sample shows of a box in the tile's image, unless that is too little, or under a pixel wide or high.
std::optional<Box> box_in_sample(const Box& box, const Tile& tile, Size sample);

}  // namespace snugnet
