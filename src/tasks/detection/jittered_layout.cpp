#include "tasks/detection/jittered_layout.hpp"

#include <algorithm>
#include <cmath>

#include "data/colour_jitter.hpp"
#include "image/fit_image.hpp"

namespace snugnet {
namespace {

/// A tile's rows or columns in the sample.
struct Band {
  int64_t start = 0;
  int64_t length = 0;
};

/// The rows or columns of an image that the whole sample would show. One that is longer than its band shows any part.
/// A shorter one lies against the mosaic's cut, or anywhere if there is none.
Band draw_crop(Random& random, Band band, int64_t sample, int64_t image, double scale, bool mirrored) {
  const double shown = scale * static_cast<double>(image);
  const double spare = static_cast<double>(band.length) - shown;
  const double drawn = random.uniform();
  const double place = spare < 0 || band.length == sample ? drawn : band.start == 0 ? 1 : 0;
  const double before = static_cast<double>(band.start) + place * spare;
  const double margin = mirrored ? static_cast<double>(sample) - before - shown : before;
  return {std::llround(-margin / scale), std::max<int64_t>(1, std::llround(static_cast<double>(sample) / scale))};
}

Tile draw_jittered_tile(Random& random, const Augmentation& augmentation, const ScaleJitter& jitter, Size image,
                        Size sample, Band rows, Band columns) {
  constexpr float least_shown = 0.3F;  // a sliver is no example of its class
  const double scale = fitting_scale(image, sample) * random.factor(jitter.zoom);
  const double wider = std::sqrt(random.factor(jitter.aspect));
  const bool mirrored = augmentation.flip && random.coin();
  const bool upside_down = jitter.flips_vertically && random.coin();
  const Band down = draw_crop(random, rows, sample.height, image.height, scale / wider, upside_down);
  const Band across = draw_crop(random, columns, sample.width, image.width, scale * wider, mirrored);
  return {.image = image,
          .crop = {down.start, across.start, down.length, across.length},
          .frame = {0, 0, sample.height, sample.width},
          .area = {rows.start, columns.start, rows.length, columns.length},
          .mirrored = mirrored,
          .colour = draw_colour(random, augmentation),
          .upside_down = upside_down,
          .background = mid_grey,
          .least_shown = least_shown};
}

}  // namespace

double fitting_scale(Size image, Size sample) {
  return std::min(static_cast<double>(sample.height) / static_cast<double>(image.height),
                  static_cast<double>(sample.width) / static_cast<double>(image.width));
}

std::vector<Tile> draw_jittered_tiles(Random& random, const Augmentation& augmentation, const ScaleJitter& jitter,
                                      std::span<const Size> images, Size sample) {
  // A cut near an edge leaves one tile room for a large object.
  const auto bands_of = [&](int64_t side) {
    const int64_t cut = images.size() == 1 ? side : side / 16 + random.below(side - side / 8);
    return std::array{Band{0, cut}, Band{cut, side - cut}};
  };
  const std::array rows = bands_of(sample.height);
  const std::array columns = bands_of(sample.width);
  std::vector<Tile> tiles(images.size());
  for (size_t i = 0; i < images.size(); ++i)
    tiles[i] = draw_jittered_tile(random, augmentation, jitter, images[i], sample, rows[i / 2], columns[i % 2]);
  return tiles;
}

}  // namespace snugnet
