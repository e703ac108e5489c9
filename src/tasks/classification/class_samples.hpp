#pragma once

#include "data/image_cache.hpp"
#include "data/sample_source.hpp"
#include "graph/recipe.hpp"
#include "image/warp.hpp"
#include "tasks/classification/class_set.hpp"

namespace snugnet {

/// Takes a classifier's images in shuffled epochs, and augments them as the recipe says.
class ClassSamples final : public SampleSource {
 public:
  /// Keeps decoded images while they take no more than `cache_bytes`. `set` must outlive this object.
  ClassSamples(const ClassSet& set, Recipe recipe, uint64_t seed, Bytes cache_bytes);

  void draw(int64_t iteration, int64_t index, const SampleSlot& slot) const override;

 private:
  void render(Random& random, int64_t image, const Shape& shape, std::span<uint8_t> pixels) const;
  /// Brings other images into the sample, with their shares of its classes.
  void mix(Random& random, int32_t own_class, const SampleSlot& slot) const;

  const ClassSet& set_;
  Recipe recipe_;
  uint64_t seed_;
  mutable ImageCache cache_;
};

/// One of the ways in which a vote looks at an image.
struct Glance {
  Point shift;  // in pixels of the sample
  Point stretch = {1, 1};
  float degrees = 0;

  Viewpoint at(Size image, Size sample, int64_t margin) const;
};

/// CUDA-CNN's: the middle and the corners, mirrored, stretched and turned, each as far as training does so.
std::vector<Glance> voting_glances(const Recipe& recipe);

}  // namespace snugnet
