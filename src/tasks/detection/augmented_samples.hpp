#pragma once

#include "base/bytes.hpp"
#include "data/image_cache.hpp"
#include "data/sample_source.hpp"
#include "graph/recipe.hpp"
#include "tasks/detection/detection_set.hpp"
#include "tasks/detection/sample_layout.hpp"

namespace snugnet {

/// Draws images from a set, and augments them as the recipe says.
class AugmentedSamples final : public SampleSource {
 public:
  /// Keeps decoded images while they take no more than `cache_bytes`. `set` must outlive this object.
  AugmentedSamples(const DetectionSet& set, const Recipe& recipe, uint64_t seed, Bytes cache_bytes);

  void draw(int64_t iteration, int64_t index, const SampleSlot& slot) const override;

 private:
  using LayOut = std::function<std::vector<Tile>(std::span<const Size> images)>;

  // These two fill the slot's pixels, and add to `targets`.
  void draw_jittered(Random& random, ScaleJitter jitter, int64_t iteration, int64_t index, const SampleSlot& slot,
                     std::vector<TargetBox>& targets) const;
  void paint(std::span<const int64_t> images, const ImageCache::MostScale& most_scale, const LayOut& lay_out,
             const SampleSlot& slot, std::vector<TargetBox>& targets) const;

  const DetectionSet& set_;
  Recipe recipe_;
  uint64_t seed_;
  mutable ImageCache cache_;
};

}  // namespace snugnet
