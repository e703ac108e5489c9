#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "base/bytes.hpp"
#include "data/image_set.hpp"
#include "maths/colour.hpp"

namespace snugnet {

struct SourceImage {
  Image image;
  Rgb mean;  // in whole intensities
};

/// Decodes a set's images for many threads, and keeps the first that fit. Training draws every image equally often,
/// so replacing one with another would gain nothing.
class ImageCache {
 public:
  ImageCache(const ImageSet& set, Bytes capacity) : set_(set), room_(capacity) {}

  /// The largest factor by which an image of this size is ever scaled.
  using MostScale = std::function<double(Size)>;

  /// An image that is only ever shown much smaller comes scaled down, whether it is kept or not. Then photographs take
  /// little of the cache, and are seldom decoded twice.
  std::shared_ptr<const SourceImage> get(int64_t index, int64_t channels, const MostScale& most_scale = {});

 private:
  using Key = std::pair<int64_t, int64_t>;  // index and channels

  const ImageSet& set_;
  std::mutex mutex_;
  Bytes room_;
  std::map<Key, std::shared_ptr<const SourceImage>> kept_;
};

}  // namespace snugnet
