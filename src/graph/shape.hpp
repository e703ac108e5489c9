#pragma once

#include <compare>
#include <cstdint>
#include <span>

#include "base/bytes.hpp"
#include "base/error.hpp"

// clang-tidy 14 takes the 0 that a defaulted <=> compares with for a null pointer, hence each NOLINT.

namespace snugnet {

struct Size {
  int64_t height = 1;
  int64_t width = 1;

  auto operator<=>(const Size&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The shape of one image's tensor. It implies no layout.
struct Shape {
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;

  Size size() const { return {height, width}; }
  auto operator<=>(const Shape&) const = default;  // NOLINT(modernize-use-nullptr)
};

inline int64_t values_in(const Shape& shape) { return checked_product({shape.channels, shape.height, shape.width}); }

inline const Shape& only(std::span<const Shape> inputs) {
  ensure(inputs.size() == 1, "the operation has one input");
  return inputs.front();
}

struct Padding {
  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;

  auto operator<=>(const Padding&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A window that slides over an image.
struct Window {
  Size size;
  Size stride;
  Padding padding;
  Size dilation;

  auto operator<=>(const Window&) const = default;  // NOLINT(modernize-use-nullptr)
};

}  // namespace snugnet
