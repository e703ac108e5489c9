#pragma once

#include <utility>

#include "data/image_set.hpp"
#include "image/resample.hpp"

namespace snugnet {

/// Images that are in memory already, and stay their owner's.
class LentImages final : public ImageSet {
 public:
  explicit LentImages(std::span<const ImageView> views) : views_(views) {}

  int64_t size() const override { return std::ssize(views_); }

  Image read(int64_t index, int64_t channels) const override {
    check_image_channels(channels);
    const ImageView& view = views_[index];
    Image copy = {view.shape, {view.pixels.begin(), view.pixels.end()}};
    for (size_t at = 0; view.bgr && at < copy.pixels.size(); at += 3) std::swap(copy.pixels[at], copy.pixels[at + 2]);
    return with_channels(std::move(copy), channels);
  }

  /// An image of any set: a lent one where it lies, since copying a frame takes longer than resizing it, and any other
  /// in `storage`.
  static ImageView view(const ImageSet& images, int64_t index, int64_t channels, Image& storage) {
    const auto* lent = dynamic_cast<const LentImages*>(&images);
    if (lent != nullptr && lent->views_[index].shape.channels == channels) return lent->views_[index];
    return storage = images.read(index, channels);
  }

 private:
  std::span<const ImageView> views_;
};

}  // namespace snugnet
