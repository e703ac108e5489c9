#include "graph/operations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace snugnet {
namespace {

const Shape& only(std::span<const Shape> inputs) {
  ensure(inputs.size() == 1, "the layer has one input");
  return inputs.front();
}

std::string describe(const Shape& shape) { return fmt::format("{}x{}x{}", shape.width, shape.height, shape.channels); }

Shape slide(const Window& window, const Shape& input, int64_t channels) {
  const Size reach = {(window.size.height - 1) * window.dilation.height + 1,
                      (window.size.width - 1) * window.dilation.width + 1};
  const int64_t spare_height = input.height + window.padding.top + window.padding.bottom - reach.height;
  const int64_t spare_width = input.width + window.padding.left + window.padding.right - reach.width;
  if (spare_height < 0 || spare_width < 0) {
    throw InputError(fmt::format("its {}x{} window is larger than its {}x{} input", reach.width, reach.height,
                                 input.width, input.height),
                     "Use a larger width and height, a smaller window, or padding.");
  }
  return {channels, spare_height / window.stride.height + 1, spare_width / window.stride.width + 1};
}

}  // namespace

Shape Convolution::output_shape(std::span<const Shape> inputs) const {
  const Shape& input = only(inputs);
  if (input.channels % groups != 0 || filters % groups != 0) {
    throw InputError(fmt::format("groups={} must divide both its {} input channels and its {} filters", groups,
                                 input.channels, filters),
                     "Change groups or filters.");
  }
  return slide(window, input, filters);
}

Shape MaxPool::output_shape(std::span<const Shape> inputs) const {
  ensure(window.dilation == Size{1, 1}, "a pooling window is not dilated");
  const Padding& padding = window.padding;
  if (std::max(padding.top, padding.bottom) >= window.size.height ||
      std::max(padding.left, padding.right) >= window.size.width) {
    throw InputError("some of its windows would hold nothing but padding", "Use less padding or a larger window.");
  }
  if (window.size.height > 256 || window.size.width > 256) {  // a position in the window is kept in two bytes
    throw InputError("its window is larger than 256x256", "Pool in two steps.");
  }
  return slide(window, only(inputs), only(inputs).channels);
}

Shape Concat::output_shape(std::span<const Shape> inputs) const {
  ensure(!inputs.empty() && part >= 0 && part < parts, "a route has inputs and takes a part that exists");
  Shape output = {0, inputs.front().height, inputs.front().width};
  for (const Shape& input : inputs) {
    if (input.size() != output.size()) {
      throw InputError(fmt::format("it joins {} with {}", describe(inputs.front()), describe(input)),
                       "Its inputs must have the same width and height.");
    }
    if (input.channels % parts != 0) {
      throw InputError(fmt::format("groups={} does not divide its input's {} channels", parts, input.channels),
                       "Change groups, or the filters of the layer that it reads.");
    }
    output.channels = checked_product({output.channels + input.channels / parts});  // routes can keep doubling it
  }
  return output;
}

Shape Add::output_shape(std::span<const Shape> inputs) const {
  ensure(inputs.size() >= 2, "a shortcut has at least two inputs");
  for (const Shape& input : inputs) {
    if (input != inputs.front()) {
      throw InputError(fmt::format("it adds {} to {}", describe(input), describe(inputs.front())),
                       "Snugnet adds only inputs of the same shape.");
    }
  }
  return inputs.front();
}

Shape Upsample::output_shape(std::span<const Shape> inputs) const {
  const Shape& input = only(inputs);
  return {input.channels, checked_product({input.height, factor}), checked_product({input.width, factor})};
}

Shape Dropout::output_shape(std::span<const Shape> inputs) const {
  ensure(probability >= 0 && probability < 1, "a dropout probability is in [0, 1)");
  return only(inputs);
}

Shape YoloHead::output_shape(std::span<const Shape> inputs) const {
  ensure(anchors.size() <= max_anchors && mask.size() <= max_anchors, "a head has at most 64 anchors");
  const int64_t needed = std::ssize(mask) * values_per_box();
  if (only(inputs).channels != needed) {
    throw InputError(fmt::format("{} anchors with {} classes need {} x (5 + {}) = {} channels, but it gets {}",
                                 mask.size(), classes, mask.size(), classes, needed, only(inputs).channels),
                     fmt::format("Set filters={} in the convolution before it.", needed));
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

}  // namespace snugnet
