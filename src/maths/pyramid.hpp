#pragma once

// The outputs of an anchor-free detector. Each cell of each level has a logit for each class, and for each side of its
// box a distribution over the distance from the cell's centre (Li et al., "Generalized Focal Loss").

#include <cmath>

#include "maths/activation.hpp"
#include "maths/pixels.hpp"

namespace snugnet {

inline constexpr int pyramid_levels = 3;
inline constexpr int box_sides = 4;       // left, top, right, bottom
inline constexpr int distance_bins = 16;  // bin n is a distance of n cells

/// Part of an axis, in fractions of the image.
struct Interval {
  float low = 0;
  float high = 0;

  SNUGNET_PORTABLE float length() const { return high - low; }
  SNUGNET_PORTABLE float shared_with(const Interval& other) const {
    return greater(lesser(high, other.high) - greater(low, other.low), 0);
  }
  SNUGNET_PORTABLE float spanned_with(const Interval& other) const {
    return greater(high, other.high) - lesser(low, other.low);
  }
};

/// The softmax of one side's bins.
template <class Element>
class SideDistribution {
 public:
  SNUGNET_PORTABLE explicit SideDistribution(const Element* logits) : logits_(logits), largest_(logits[0]) {
    for (int bin = 1; bin < distance_bins; ++bin) largest_ = greater(largest_, logits[bin]);
    for (int bin = 0; bin < distance_bins; ++bin) {
      const float weight = quick_exp(below_largest(bin));
      sum_ += weight;
      moment_ += weight * static_cast<float>(bin);
    }
  }

  /// The expected distance, in cells.
  SNUGNET_PORTABLE float mean() const { return moment_ / sum_; }
  SNUGNET_PORTABLE float probability(int bin) const { return quick_exp(below_largest(bin)) / sum_; }
  SNUGNET_PORTABLE float logarithm(int bin) const { return below_largest(bin) - logf(sum_); }

 private:
  SNUGNET_PORTABLE float below_largest(int bin) const { return static_cast<float>(logits_[bin]) - largest_; }

  const Element* logits_;
  float largest_;
  float sum_ = 0;
  float moment_ = 0;
};

/// One cell of one image.
template <class Element>
struct PyramidCell {
  Element* distances;
  Element* classes;
  float x, y;  // of its centre, in fractions of the image, as are these two
  float width, height;

  SNUGNET_PORTABLE Element* bins(int side) const { return distances + int64_t{side} * distance_bins; }
  SNUGNET_PORTABLE float centre(int side) const { return side % 2 == 0 ? x : y; }
  /// How far that side's edge moves for a distance of one cell.
  SNUGNET_PORTABLE float step(int side) const { return (side < 2 ? -1.F : 1.F) * (side % 2 == 0 ? width : height); }
  SNUGNET_PORTABLE float edge(int side) const {
    return centre(side) + step(side) * SideDistribution<Element>(bins(side)).mean();
  }
};

/// An image's cells count through the levels, the finest first, and then by row and column.
template <class Element>
struct Pyramid {
  struct Level {
    Tensor<Element> distances, classes;
    int first_cell = 0;
  };

  Level levels[pyramid_levels];
  int cells = 0;  // of one image

  SNUGNET_PORTABLE PyramidCell<Element> cell(int64_t image, int index) const {
    PyramidCell<Element> found = {};
    for (const auto& [distances, classes, first_cell] : levels) {  // a device can index registers only by constants
      if (index < first_cell) continue;
      const int own = index - first_cell;
      const int row = own / classes.width;
      const int64_t pixel = image * classes.area() + own;
      const float width = 1 / static_cast<float>(classes.width);
      const float height = 1 / static_cast<float>(classes.height);
      found = {distances[pixel],
               classes[pixel],
               (static_cast<float>(own - row * classes.width) + 0.5F) * width,
               (static_cast<float>(row) + 0.5F) * height,
               width,
               height};
    }
    return found;
  }
};

}  // namespace snugnet
