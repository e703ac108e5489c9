#pragma once

#include <cstdint>

#include "graph/shape.hpp"
#include "maths/box.hpp"

namespace snugnet {

/// Whole pixels of an image. It may reach beyond the image.
struct Rectangle {
  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;

  int64_t bottom() const { return top + height; }
  int64_t right() const { return left + width; }

  Box as_box(Size image) const {
    const auto fraction = [](int64_t part, int64_t whole) {
      return static_cast<float>(part) / static_cast<float>(whole);
    };
    return {fraction(2 * left + width, 2 * image.width), fraction(2 * top + height, 2 * image.height),
            fraction(width, image.width), fraction(height, image.height)};
  }

  bool operator==(const Rectangle&) const = default;
};

}  // namespace snugnet
