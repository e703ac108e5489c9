#pragma once

#include <cstdint>

#include "maths/portable.hpp"

namespace snugnet {

/// Centre and size, as fractions of the image.
struct Box {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;

  SNUGNET_PORTABLE float left() const { return x - width / 2; }
  SNUGNET_PORTABLE float right() const { return x + width / 2; }
  SNUGNET_PORTABLE float top() const { return y - height / 2; }
  SNUGNET_PORTABLE float bottom() const { return y + height / 2; }
  SNUGNET_PORTABLE float area() const { return width * height; }

  SNUGNET_PORTABLE static Box from_edges(float left, float top, float right, float bottom) {
    return {(left + right) / 2, (top + bottom) / 2, right - left, bottom - top};
  }
};

/// A labelled object. In a list of fixed length, the first negative class ends the list.
struct TargetBox {
  Box box;
  int32_t class_id = -1;
};

struct Detection {
  Box box;
  int32_t class_id = 0;
  float confidence = 0;
};

SNUGNET_PORTABLE float intersection_area(const Box& a, const Box& b) {
  const float width = lesser(a.right(), b.right()) - greater(a.left(), b.left());
  const float height = lesser(a.bottom(), b.bottom()) - greater(a.top(), b.top());
  return width > 0 && height > 0 ? width * height : 0;
}

/// The smallest box that holds both.
SNUGNET_PORTABLE Box hull(const Box& a, const Box& b) {
  return Box::from_edges(lesser(a.left(), b.left()), lesser(a.top(), b.top()), greater(a.right(), b.right()),
                         greater(a.bottom(), b.bottom()));
}

SNUGNET_PORTABLE float iou(const Box& a, const Box& b) {
  const float shared = intersection_area(a, b);
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

/// IoU, less the part of the hull that neither box covers.
SNUGNET_PORTABLE float generalised_iou(const Box& a, const Box& b) {
  const float whole = hull(a, b).area();
  const float covered = a.area() + b.area() - intersection_area(a, b);
  return whole > 0 ? iou(a, b) - (whole - covered) / whole : 0;
}

/// The squared distance between the centres over the squared diagonal of the hull.
SNUGNET_PORTABLE float relative_centre_distance(const Box& a, const Box& b) {
  const Box both = hull(a, b);
  const float diagonal = square(both.width) + square(both.height);
  return diagonal > 0 ? (square(a.x - b.x) + square(a.y - b.y)) / diagonal : 0;
}

}  // namespace snugnet
