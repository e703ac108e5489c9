#pragma once

#include <fmt/core.h>

#include "kernels/rig.hpp"

// What the parts of the table of cases share.

namespace snugnet::testing {

using Cases = std::vector<KernelCase>;

/// A tensor's size, and whether it is a slice of a wider one.
struct Layout {
  int64_t images;
  Shape shape;
  int64_t margin = 0;

  View make(Rig& rig) const { return rig.tensor(images, shape, margin); }
  View packed(Rig& rig) const { return rig.tensor(images, shape); }
  Layout with(const Shape& other) const { return {images, other, margin}; }
  std::string name() const {
    return fmt::format("{}x{}x{}x{} margin {}", images, shape.height, shape.width, shape.channels, margin);
  }
};

// Odd and vector-wide channel counts, aligned and unaligned slices, more channels than one block takes, one pixel.
inline const std::vector<Layout> layouts = {{2, {5, 7, 3}},   {3, {24, 9, 11}, 8}, {1, {16, 5, 5}, 3},
                                            {2, {1, 13, 17}}, {1, {37, 3, 4}, 1},  {2, {328, 3, 3}},
                                            {1, {8, 1, 1}}};

inline Window square_window(int64_t size, int64_t stride, int64_t before, int64_t after, int64_t dilation = 1) {
  return {{size, size}, {stride, stride}, {before, after, before, after}, {dilation, dilation}};
}

inline View scalars(Rig& rig) { return rig.memory().add_structure(StepScalars{7, 12, 4, 0.3F}); }

}  // namespace snugnet::testing
