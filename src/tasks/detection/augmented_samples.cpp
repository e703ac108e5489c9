#include "tasks/detection/augmented_samples.hpp"

#include <algorithm>

#include "data/epoch_order.hpp"
#include "image/resample.hpp"
#include "tasks/detection/jittered_layout.hpp"

namespace snugnet {
namespace {

/// A stretch of rows or of columns.
struct Range {
  int64_t start = 0;
  int64_t length = 0;
};

/// Pixel centres lie at halves, and the crop's border repeats, both as in OpenCV's bilinear resize.
std::vector<Tap> taps(Range area, Range frame, Range crop, bool mirrored, int64_t image_length) {
  const double step = static_cast<double>(crop.length) / static_cast<double>(frame.length);
  std::vector<Tap> result(area.length);
  for (int64_t i = 0; i < area.length; ++i) {
    const int64_t in_frame = area.start + i - frame.start;
    const auto place = static_cast<double>(mirrored ? frame.length - 1 - in_frame : in_frame);
    const double in_crop = std::clamp((place + 0.5) * step - 0.5, 0.0, static_cast<double>(crop.length - 1));
    result[i] = Tap::at(static_cast<double>(crop.start) + in_crop, image_length);
  }
  return result;
}

void render(const Tile& tile, const SourceImage& source, const SampleSlot& slot) {
  const auto& [image, crop, frame, area, mirrored, colour, upside_down, background, least_shown] = tile;
  const std::vector<Tap> rows =
      taps({area.top, area.height}, {frame.top, frame.height}, {crop.top, crop.height}, upside_down, image.height);
  const std::vector<Tap> columns =
      taps({area.left, area.width}, {frame.left, frame.width}, {crop.left, crop.width}, mirrored, image.width);
  const int64_t row_bytes = slot.shape.width * slot.shape.channels;
  resample(source.image, {rows, columns, background.value_or(source.mean), colour},
           slot.pixels.subspan(area.top * row_bytes + area.left * slot.shape.channels), row_bytes);
}

/// Shuffled, so that no box is favoured when there are too many, or when two claim one prediction.
void deal(Random& random, std::vector<TargetBox> targets, std::span<TargetBox> places) {
  for (int64_t i = std::ssize(targets) - 1; i > 0; --i) std::swap(targets[i], targets[random.below(i + 1)]);
  targets.resize(places.size());
  std::ranges::copy(targets, places.begin());
}

}  // namespace

AugmentedSamples::AugmentedSamples(const DetectionSet& set, const Recipe& recipe, uint64_t seed, Bytes cache_bytes)
    : set_(set), recipe_(recipe), seed_(seed), cache_(set, cache_bytes) {
  const Augmentation& augmentation = recipe.augmentation;
  if (!(augmentation.zoom > 0 && augmentation.saturation > 0 && augmentation.exposure > 0)) {
    throw InputError("resize, saturation and exposure are factors, and must be above 0",
                     "Set one to 1 to turn it off.");
  }
}

std::vector<int64_t> AugmentedSamples::choose_images(Random& random, int64_t iteration, int64_t index) const {
  if (!recipe_.scale_jitter) return draw_images(random, recipe_.augmentation, set_.size());
  std::vector<int64_t> images = {image_in_epochs((iteration - 1) * recipe_.batch() + index, set_.size(), seed_)};
  while (iteration <= recipe_.scale_jitter->mosaic_until && images.size() < mosaic_tiles)
    images.push_back(random.below(set_.size()));
  return images;
}

void AugmentedSamples::draw(int64_t iteration, int64_t index, const SampleSlot& slot) const {
  Random random(seed_, Draw::sample, iteration, index);
  const std::vector<int64_t> images = choose_images(random, iteration, index);
  const std::optional<ScaleJitter>& jitter = recipe_.scale_jitter;
  const auto most_scale = [&](Size image) {
    return jitter ? jitter->zoom * fitting_scale(image, slot.shape.size()) : 1;
  };
  std::vector<std::shared_ptr<const SourceImage>> sources;
  std::vector<Size> sizes;
  for (const int64_t image : images) {
    sources.push_back(cache_.get(image, slot.shape.channels, most_scale));
    sizes.push_back(sources.back()->image.shape.size());
  }

  const std::vector<Tile> tiles =
      jitter ? draw_jittered_tiles(random, recipe_.augmentation, *jitter, sizes, slot.shape.size())
             : draw_tiles(random, recipe_, sizes, slot.shape.size());
  std::vector<TargetBox> targets;
  for (size_t i = 0; i < tiles.size(); ++i) {
    render(tiles[i], *sources[i], slot);
    for (const TargetBox& target : set_.targets(images[i])) {
      if (const auto box = box_in_sample(target.box, tiles[i], slot.shape.size()))
        targets.push_back({*box, target.class_id});
    }
  }
  deal(random, std::move(targets), slot.boxes);
}

}  // namespace snugnet
