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

void AugmentedSamples::draw(int64_t iteration, int64_t index, const SampleSlot& slot) const {
  Random random(seed_, Draw::sample, iteration, index);
  std::vector<TargetBox> targets;
  if (recipe_.scale_jitter) {
    draw_jittered(random, *recipe_.scale_jitter, iteration, index, slot, targets);
  } else {
    const auto lay_out = [&](std::span<const Size> sizes) {
      return draw_tiles(random, recipe_, sizes, slot.shape.size());
    };
    paint(draw_images(random, recipe_.augmentation, set_.size()), {}, lay_out, slot, targets);
  }
  deal(random, std::move(targets), slot.boxes);
}

void AugmentedSamples::draw_jittered(Random& random, ScaleJitter jitter, int64_t iteration, int64_t index,
                                     const SampleSlot& slot, std::vector<TargetBox>& targets) const {
  const Size size = slot.shape.size();
  const auto most_scale = [size, zoom = jitter.zoom](Size image) { return zoom * fitting_scale(image, size); };
  const bool mosaic = iteration <= jitter.mosaic_until;
  // The run ends on many images as inference shows them. Only those teach what is labelled at a true edge.
  if (!mosaic && random.coin()) jitter.zoom = jitter.aspect = 1;
  const auto paint_from = [&](int64_t first, const SampleSlot& target) {
    std::vector<int64_t> images = {first};
    while (mosaic && images.size() < mosaic_tiles) images.push_back(random.below(set_.size()));
    const auto lay_out = [&](std::span<const Size> sizes) {
      return draw_jittered_tiles(random, recipe_.augmentation, jitter, sizes, size);
    };
    paint(images, most_scale, lay_out, target, targets);
  };
  paint_from(image_in_epochs((iteration - 1) * recipe_.batch() + index, set_.size(), seed_), slot);
  if (!mosaic || random.uniform() >= jitter.mixup) return;
  std::vector<uint8_t> other(slot.pixels.size());
  paint_from(random.below(set_.size()), {slot.shape, other});
  std::ranges::transform(slot.pixels, other, slot.pixels.begin(), [](uint8_t a, uint8_t b) { return (a + b + 1) / 2; });
}

void AugmentedSamples::paint(std::span<const int64_t> images, const ImageCache::MostScale& most_scale,
                             const LayOut& lay_out, const SampleSlot& slot, std::vector<TargetBox>& targets) const {
  std::vector<std::shared_ptr<const SourceImage>> sources;
  std::vector<Size> sizes;
  for (const int64_t image : images) {
    sources.push_back(cache_.get(image, slot.shape.channels, most_scale));
    sizes.push_back(sources.back()->image.shape.size());
  }
  const std::vector<Tile> tiles = lay_out(sizes);
  for (size_t i = 0; i < tiles.size(); ++i) {
    render(tiles[i], *sources[i], slot);
    for (const TargetBox& target : set_.targets(images[i])) {
      if (const auto box = box_in_sample(target.box, tiles[i], slot.shape.size()))
        targets.push_back({*box, target.class_id});
    }
  }
}

}  // namespace snugnet
