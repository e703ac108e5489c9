#pragma once

#include <span>

#include "image/image.hpp"
#include "maths/colour.hpp"
#include "maths/random.hpp"

namespace snugnet {

/// How a sample looks at an image.
class Viewpoint {
 public:
  /// `step` is the image's pixels for each of the sample's, along the sample's axes. A negative x mirrors.
  Viewpoint(Size sample, Point centre, Point step, float degrees = 0);

  Size sample() const { return sample_; }
  bool is_upright() const { return sine_ == 0; }
  Point to_image(Point in_sample) const;
  Point to_sample(Point in_image) const;

 private:
  Size sample_;
  Point middle_, centre_, step_;
  float cosine_, sine_;
};

/// How far each pixel of a sample looks away from its place, row by row. Empty: not at all.
struct Displacement {
  std::vector<float> across, down;
};

/// Smoothed noise, as Simard, Steinkraus and Platt use it. `strength` is in CUDA-CNN's units.
Displacement elastic_displacement(Random& random, Size sample, float strength);

/// Samples the image bilinearly. What lies outside it is black.
void warp(const Image& image, const Viewpoint& viewpoint, const Displacement& displacement, const ColourShift& colour,
          std::span<uint8_t> pixels);

/// With a Gaussian window of this side.
void blur(const Shape& shape, std::span<uint8_t> pixels, int64_t side);

}  // namespace snugnet
