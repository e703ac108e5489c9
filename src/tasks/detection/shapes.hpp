#pragma once

#include "base/file.hpp"
#include "data/sample_source.hpp"

namespace snugnet {

/// Coloured shapes on a quiet background, for a detector to learn with no data at hand. The class modulo 3 picks
/// circle, square or triangle. Sides are 12 % to 40 % of the image's shorter side.
class GeneratedShapes final : public SampleSource {
 public:
  GeneratedShapes(int64_t classes, int64_t least_objects, int64_t most_objects, uint64_t seed);

  void draw(int64_t iteration, int64_t index, const SampleSlot& slot) const override;

 private:
  int64_t classes_;
  int64_t least_objects_;
  int64_t most_objects_;
  uint64_t seed_;
};

/// Writes images of 1 to 4 shapes in 3 classes, with their labels, lists and names, and returns the .data file.
/// Its paths are absolute, so it serves from any working directory.
Path write_shapes_data_set(const Path& folder, Size size, int64_t training_images, int64_t validation_images);

}  // namespace snugnet
