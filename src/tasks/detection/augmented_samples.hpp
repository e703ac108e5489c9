#pragma once

#include "base/bytes.hpp"
#include "data/image_cache.hpp"
#include "data/sample_source.hpp"
#include "graph/recipe.hpp"
#include "maths/random.hpp"
#include "tasks/detection/detection_set.hpp"

namespace snugnet {

/// Draws images from a set, and augments them as the recipe says.
class AugmentedSamples final : public SampleSource {
 public:
  /// Keeps decoded images while they take no more than `cache_bytes`. `set` must outlive this object.
  AugmentedSamples(const DetectionSet& set, const Recipe& recipe, uint64_t seed, Bytes cache_bytes);

  void draw(int64_t iteration, int64_t index, const SampleSlot& slot) const override;

 private:
  std::vector<int64_t> choose_images(Random& random, int64_t iteration, int64_t index) const;

  const DetectionSet& set_;
  Recipe recipe_;
  uint64_t seed_;
  mutable ImageCache cache_;
};

}  // namespace snugnet
