#pragma once

#include "data/image_cache.hpp"
#include "data/sample_source.hpp"
#include "graph/recipe.hpp"
#include "image/warp.hpp"
#include "tasks/pose/joint_set.hpp"

namespace snugnet {

/// Takes the images in shuffled epochs, and cuts each out round its joints as DeepPose does.
class PoseSamples final : public SampleSource {
 public:
  /// Keeps decoded images while they take no more than `cache_bytes`. `set` and `model` must outlive this object.
  PoseSamples(const JointSet& set, const Model& model, uint64_t seed, Bytes cache_bytes)
      : set_(set), model_(model), seed_(seed), cache_(set, cache_bytes) {}

  void draw(int64_t iteration, int64_t index, const SampleSlot& slot) const override;

 private:
  const JointSet& set_;
  const Model& model_;
  uint64_t seed_;
  mutable ImageCache cache_;
};

/// Round the known joints, in their own units.
Box box_round(std::span<const Point> joints);

/// The cut that training draws on average. With no joints, it is the whole image.
Viewpoint usual_pose_viewpoint(std::span<const Point> joints, const PoseCrop& crop, Size image, Size sample);

/// Between a place in the image and a JointHead's x and y.
Point to_output(const Viewpoint& viewpoint, Point joint);
Point from_output(const Viewpoint& viewpoint, Point output);

}  // namespace snugnet
