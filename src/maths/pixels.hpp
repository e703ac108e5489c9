#pragma once

#include <cstdint>

#include "maths/portable.hpp"

namespace snugnet {

/// A tensor's address, for a kernel to walk. Pixels count through images, rows and columns.
template <class Element>
struct Pixels {
  Element* data = nullptr;  // null: absent
  int64_t pitch = 0;

  SNUGNET_PORTABLE explicit operator bool() const { return data != nullptr; }
  SNUGNET_PORTABLE Element* operator[](int64_t pixel) const { return data + pixel * pitch; }
};

/// The rows of an image that a band leaves out.
struct Margins {
  int above = 0;
  int below = 0;

  SNUGNET_PORTABLE int rows_of(int height) const { return height - above - below; }
};

struct Place {
  int64_t image;
  int row;
  int column;
};

/// The same with its shape.
template <class Element>
struct Tensor : Pixels<Element> {
  int channels = 0;
  int height = 0;
  int width = 0;

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const { return (*this)[pixel][channel]; }
  SNUGNET_PORTABLE float operator()(const Place& at, int channel) const {
    return (*this)((at.image * height + at.row) * width + at.column, channel);
  }

  SNUGNET_PORTABLE int64_t area() const { return int64_t{height} * width; }
  SNUGNET_PORTABLE bool holds(const Place& at) const {
    return at.row >= 0 && at.row < height && at.column >= 0 && at.column < width;
  }
  SNUGNET_PORTABLE Place place(int64_t pixel) const {
    const int64_t line = pixel / width;
    return {line / height, static_cast<int>(line % height), static_cast<int>(pixel % width)};
  }

  /// An image's values as Darknet counts them: by channel, row and column.
  SNUGNET_PORTABLE Element& planar(int64_t image, int64_t index) const {
    return (*this)[image * area() + index % area()][index / area()];
  }
};

}  // namespace snugnet
