#pragma once

#include <compare>
#include <cstdint>

namespace snugnet {

struct Size {
  int64_t height = 1;
  int64_t width = 1;

  auto operator<=>(const Size&) const = default;
};

/// The shape of one image's tensor. It implies no layout.
struct Shape {
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;

  Size size() const { return {height, width}; }
  auto operator<=>(const Shape&) const = default;
};

struct Padding {
  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;

  auto operator<=>(const Padding&) const = default;
};

/// A window that slides over an image.
struct Window {
  Size size;
  Size stride;
  Padding padding;
  Size dilation;

  auto operator<=>(const Window&) const = default;
};

}  // namespace snugnet
