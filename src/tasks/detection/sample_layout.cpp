#include "tasks/detection/sample_layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "data/colour_jitter.hpp"
#include "tasks/detection/labels.hpp"

namespace snugnet {
namespace {

constexpr double least_mosaic_share = 0.2;  // of each side, for each tile

/// Toward zero, as Darknet rounds. The limit keeps absurd settings from overflowing.
int64_t whole(double pixels) { return static_cast<int64_t>(std::clamp(pixels, -1e9, 1e9)); }

/// What a crop cuts off the two ends of one side of an image. Less than nothing is padding.
struct CropMargins {
  int64_t length = 0;  // of the side
  int64_t start = 0;
  int64_t end = 0;

  int64_t kept() const { return length - start - end; }
  bool shows_image() const { return kept() > 0 && start < length && end < length; }

  void jitter(Random& random, double amount) {
    const auto most = static_cast<float>(whole(amount * static_cast<double>(length)));
    start += whole(random.uniform(-most, most));
    end += whole(random.uniform(-most, most));
  }

  /// Both sides of an image get the same two `draws`, so that zooming keeps the aspect ratio.
  void zoom(double limit, std::array<double, 2> draws) {
    const double factor = std::max(limit, 1 / limit);
    const double half = static_cast<double>(length) / 2;
    const auto least = static_cast<double>(whole(half * (1 - factor)));
    const auto most = static_cast<double>(limit < 1 ? 0 : whole(half * (1 - 1 / factor)));
    start = whole(static_cast<double>(start) + std::lerp(least, most, draws[0]));
    end = whole(static_cast<double>(end) + std::lerp(least, most, draws[1]));
  }

  /// Pads as if the side were `wanted` long, if that is longer.
  void widen_to(double wanted) {
    const double padding = std::max(0.0, wanted - static_cast<double>(length)) / 2;
    start = whole(static_cast<double>(start) - padding);
    end = whole(static_cast<double>(end) - padding);
  }

  /// Slides the crop until it begins, or ends, with the image.
  void push(bool to_start) {
    const int64_t both = start + end;
    start = to_start ? 0 : both;
    end = both - start;
  }
};

/// One side of a tile's area in the sample.
struct Extent {
  int64_t start = 0;
  int64_t length = 0;
  bool before_cut = false;
};

Extent beside_cut(int64_t cut, int64_t side, bool before) {
  return before ? Extent{0, cut, true} : Extent{cut, side - cut, false};
}

int64_t draw_cut(Random& random, int64_t side) {
  const int64_t least = whole(least_mosaic_share * static_cast<double>(side));
  return least + random.below(whole((1 - least_mosaic_share) * static_cast<double>(side)) - least + 1);
}

/// Where the frame starts if the image's edge, and not its padding, meets the cut. The frame must still cover the area.
int64_t frame_start(const Extent& area, const CropMargins& margins, bool mirrored, int64_t side) {
  const int64_t margin_at_cut = area.before_cut != mirrored ? margins.end : margins.start;
  const int64_t hidden = std::clamp<int64_t>(-margin_at_cut * side / margins.kept(), 0, side - area.length);
  return area.before_cut ? area.length - side + hidden : area.start - hidden;
}

Tile draw_tile(Random& random, const Recipe& recipe, Size image, Size sample, const Extent& rows, const Extent& columns,
               bool in_mosaic) {
  const Augmentation& augmentation = recipe.augmentation;
  const bool mirrored = augmentation.flip && random.coin();
  const std::array<double, 2> zoom_draws = {random.uniform(), random.uniform()};
  CropMargins vertical = {image.height};
  CropMargins horizontal = {image.width};
  for (CropMargins* margins : {&vertical, &horizontal}) {
    margins->jitter(random, augmentation.jitter);
    margins->zoom(augmentation.zoom, zoom_draws);
  }
  if (!vertical.shows_image() || !horizontal.shows_image()) {
    vertical = {image.height};
    horizontal = {image.width};
  }
  if (recipe.letterbox) {
    vertical.widen_to(static_cast<double>(image.width * sample.height) / static_cast<double>(sample.width));
    horizontal.widen_to(static_cast<double>(image.height * sample.width) / static_cast<double>(sample.height));
  }
  if (in_mosaic && random.coin()) {
    vertical.push(rows.before_cut);
    horizontal.push(columns.before_cut != mirrored);
  }
  return {.image = image,
          .crop = {vertical.start, horizontal.start, vertical.kept(), horizontal.kept()},
          .frame = {frame_start(rows, vertical, false, sample.height),
                    frame_start(columns, horizontal, mirrored, sample.width), sample.height, sample.width},
          .area = {rows.start, columns.start, rows.length, columns.length},
          .mirrored = mirrored,
          .colour = draw_colour(random, augmentation)};
}

}  // namespace

std::vector<int64_t> draw_images(Random& random, const Augmentation& augmentation, int64_t set_size) {
  std::vector<int64_t> images(augmentation.mosaic && random.coin() ? mosaic_tiles : 1);
  for (int64_t& image : images) image = random.below(set_size);
  return images;
}

std::vector<Tile> draw_tiles(Random& random, const Recipe& recipe, std::span<const Size> images, Size sample) {
  // A lone image is the first tile of a mosaic that is cut at the far corner.
  const bool mosaic = images.size() == mosaic_tiles;
  const Size cut = mosaic ? Size{draw_cut(random, sample.height), draw_cut(random, sample.width)} : sample;
  std::vector<Tile> tiles;
  for (size_t i = 0; i < images.size(); ++i) {
    const Extent rows = beside_cut(cut.height, sample.height, i < 2);
    const Extent columns = beside_cut(cut.width, sample.width, i % 2 == 0);
    tiles.push_back(draw_tile(random, recipe, images[i], sample, rows, columns, mosaic));
  }
  return tiles;
}

std::optional<Box> box_in_sample(const Box& box, const Tile& tile, Size sample) {
  const Box crop = tile.crop.as_box(tile.image);
  const Box frame = tile.frame.as_box(sample);
  const float x = (box.x - crop.left()) / crop.width;
  const float y = (box.y - crop.top()) / crop.height;
  const Box moved = {frame.left() + (tile.mirrored ? 1 - x : x), frame.top() + (tile.upside_down ? 1 - y : y),
                     box.width / crop.width, box.height / crop.height};
  const Box shown = clipped(moved, tile.area.as_box(sample));
  const Box pixel = Rectangle{0, 0, 1, 1}.as_box(sample);
  const bool counts =
      shown.width >= pixel.width && shown.height >= pixel.height && shown.area() >= tile.least_shown * moved.area();
  return counts ? std::optional(shown) : std::nullopt;
}

}  // namespace snugnet
