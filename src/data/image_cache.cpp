#include "data/image_cache.hpp"

#include <array>
#include <cmath>

#include "image/fit_image.hpp"

namespace snugnet {
namespace {

constexpr Bytes bookkeeping = 256;  // for each image: a node of the map and the allocations' headers

Rgb mean_colour(const Image& image) {
  // Summing each column first is a loop that vectorises.
  const auto [channels, height, width] = image.shape;
  std::vector<uint64_t> columns(width * channels);
  for (const uint8_t* row = image.pixels.data(); row != std::to_address(image.pixels.end()); row += columns.size()) {
    for (size_t i = 0; i < columns.size(); ++i) columns[i] += row[i];
  }
  std::array<double, 3> sums = {};
  for (size_t i = 0; i < columns.size(); ++i) sums[i % channels] += static_cast<double>(columns[i]);
  const auto pixels = static_cast<double>(height * width);
  const auto mean = [&](size_t channel) {
    return static_cast<float>(std::round(sums[channel % image.shape.channels] / pixels));
  };
  return {mean(0), mean(1), mean(2)};
}

void shrink(Image& image, double scale) {
  if (scale > 0.75) return;
  const auto scaled = [&](int64_t side) {
    return std::max<int64_t>(1, std::llround(scale * static_cast<double>(side)));
  };
  const Shape shape = {image.shape.channels, scaled(image.shape.height), scaled(image.shape.width)};
  Image smaller = {shape, std::vector<uint8_t>(values_in(shape))};
  fit_image(image, shape.size(), false, smaller.pixels, false);
  image = std::move(smaller);
}

}  // namespace

std::shared_ptr<const SourceImage> ImageCache::get(int64_t index, int64_t channels, const MostScale& most_scale) {
  const Key key = {index, channels};
  {
    const std::scoped_lock lock(mutex_);
    if (const auto kept = kept_.find(key); kept != kept_.end()) return kept->second;
  }
  // Two threads may now decode the same image, which is rare and costs less than waiting for each other.
  auto source = std::make_shared<SourceImage>();
  source->image = set_.read(index, channels);
  if (most_scale) shrink(source->image, most_scale(source->image.shape.size()));
  source->mean = mean_colour(source->image);
  const Bytes bytes = std::ssize(source->image.pixels) + bookkeeping;
  const std::scoped_lock lock(mutex_);
  if (bytes <= room_ && kept_.emplace(key, source).second) room_ -= bytes;
  return source;
}

}  // namespace snugnet
