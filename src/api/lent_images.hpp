#pragma once

#include "api/snugnet.hpp"
#include "data/image_set.hpp"

namespace snugnet {

/// Images that stay in the caller's memory.
class LentImages : public ImageSet {
 public:
  /// Throws InputError unless each is a whole grey or RGB image.
  explicit LentImages(std::span<const ImageInMemory> images);

  int64_t size() const override { return std::ssize(images_); }
  Image read(int64_t index, int64_t channels) const override;

 private:
  std::span<const ImageInMemory> images_;
};

}  // namespace snugnet
