#include "graph/heads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace snugnet {

Shape YoloHead::output_shape(std::span<const Shape> inputs) const {
  ensure(anchors.size() <= max_anchors && mask.size() <= max_anchors, "a head has at most 64 anchors");
  if (only(inputs).channels != channels()) {
    throw InputError(
        fmt::format("{0} anchors with {1} classes need {0} x ({2} + {1}) = {3} channels, but it gets {4}", mask.size(),
                    classes, grid({}, {}).channel(value_first_class), channels(), only(inputs).channels),
        fmt::format("Set filters={} in the convolution before it.", channels()));
  }
  return only(inputs);
}

YoloGrid YoloHead::grid(Size cells, Size input) const {
  YoloGrid plain = {.rows = static_cast<int>(cells.height),
                    .columns = static_cast<int>(cells.width),
                    .classes = static_cast<int>(classes),
                    .anchor_count = static_cast<int>(anchors.size()),
                    .mask_count = static_cast<int>(mask.size()),
                    .coding = coding};
  std::ranges::transform(anchors, plain.anchors, [&](const Anchor& anchor) {
    return Anchor{anchor.width / static_cast<float>(input.width), anchor.height / static_cast<float>(input.height)};
  });
  std::ranges::copy(mask, plain.mask);
  return plain;
}

YoloHead RegionHead::as_yolo() const {
  YoloHead yolo = {classes, anchors, std::vector<int>(anchors.size())};
  std::iota(yolo.mask.begin(), yolo.mask.end(), 0);
  return yolo;
}

Shape AnchorFreeHead::output_shape(std::span<const Shape> inputs) const {
  ensure(std::ssize(inputs) == int64_t{2} * pyramid_levels, "an anchor-free head has two inputs for each level");
  int64_t cells = 0;
  for (int level = 0; level < pyramid_levels; ++level) {
    const auto [channels, height, width] = inputs[level];
    if (channels != int64_t{box_sides} * distance_bins ||
        inputs[pyramid_levels + level] != Shape{classes, height, width})
      throw InputError(
          fmt::format("level {} lacks a map of distances, and one of {} classes of that size", level, classes));
    cells += height * width;
  }
  return {value_first_class + classes, 1, cells};
}

Shape JointHead::output_shape(std::span<const Shape> inputs) const {
  const Shape& input = only(inputs);
  if (input != Shape{2 * joints, 1, 1}) {
    throw InputError(fmt::format("{} joints need one pixel of {} channels, but it gets {}x{}x{}", joints, 2 * joints,
                                 input.width, input.height, input.channels),
                     fmt::format("Put a connected layer with output={} before it.", 2 * joints));
  }
  return input;
}

}  // namespace snugnet
