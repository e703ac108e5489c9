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

enum class Before : uint8_t { nothing, bias, batch_norm, frozen_batch_norm };

inline kernel::Terms make_terms(Rig& rig, Before before, int64_t channels) {
  if (before < Before::batch_norm) return {before == Before::bias ? rig.floats(channels) : View{}};
  return {rig.floats(channels), rig.floats(channels, -2, 2), rig.floats(channels), rig.floats(channels, 0.5, 2), 1e-3F};
}

/// Some have more shares than pixels.
inline kernel::PartialSums partial_sums(Rig& rig, const View& x) {
  return rig.memory().add_partial_sums(x, x.pixels() > 10000 ? 200 : 1 + static_cast<int>(x.shape.channels % 7));
}

/// After batch norm. A backend may round it to the rig's precision. The channels have like gains, since a sum over
/// them is judged by its typical size.
inline kernel::Activated activated(Rig& rig, const Layout& layout, Activation activation) {
  rig.allow_rounding_within();
  const int64_t channels = layout.shape.channels;
  return {layout.packed(rig),
          activation,
          {rig.floats(channels), rig.floats(channels, 0.75, 1.25), rig.floats(channels), rig.floats(channels, 0.8, 1.2),
           1e-3F}};
}

}  // namespace snugnet::testing
