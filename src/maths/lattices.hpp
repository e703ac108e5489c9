#pragma once

// Which values of two tensors of different shapes belong together.

#include <cstdint>

#include "maths/pixels.hpp"

namespace snugnet {

/// Darknet's reorg, between places that count by channel, row and column. Read in this shape, the folded values are
/// every `stride`th row and column of the spread ones, from each of the stride x stride first cells in turn.
struct BlockLattice {
  int64_t channels, height, width, stride;

  SNUGNET_PORTABLE int64_t spread_place(int64_t folded) const {
    const int64_t planes = channels / (stride * stride);
    const int64_t channel = folded / (height * width);
    const int64_t cell = channel / planes;
    const int64_t row = folded / width % height * stride + cell / stride;
    const int64_t column = folded % width * stride + cell % stride;
    return (channel % planes * height * stride + row) * width * stride + column;
  }

  SNUGNET_PORTABLE int64_t folded_place(int64_t spread) const {
    const int64_t planes = channels / (stride * stride);
    const int64_t line = spread / (width * stride);
    const int64_t row = line % (height * stride);
    const int64_t column = spread % (width * stride);
    const int64_t channel = (row % stride * stride + column % stride) * planes + line / (height * stride);
    return (channel * height + row / stride) * width + column / stride;
  }
};

/// pjreddie's rule for a shortcut between unequal sizes: along each axis, the shorter's positions meet every nth of
/// the longer's. Gives the partner of `position` among `other` positions, or -1.
SNUGNET_PORTABLE int partner_of(int position, int own, int other) {
  if (own <= other) return position * (other / own);
  const int step = own / other;
  return position % step == 0 && position / step < other ? position / step : -1;
}

/// The same for a pixel.
template <class Element>
SNUGNET_PORTABLE int64_t overlay_partner(const Tensor<Element>& own, int64_t pixel, const Tensor<Element>& other) {
  const Place place = own.place(pixel);
  const int row = partner_of(place.row, own.height, other.height);
  const int column = partner_of(place.column, own.width, other.width);
  return row >= 0 && column >= 0 ? (place.image * other.height + row) * other.width + column : -1;
}

}  // namespace snugnet
