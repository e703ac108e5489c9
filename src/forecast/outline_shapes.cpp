#include <fmt/core.h>

#include "forecast/darknet_outline.hpp"

namespace snugnet {
namespace {

using enum LayerKind;

std::string in_words(const Shape& shape) { return fmt::format("{}x{}x{}", shape.width, shape.height, shape.channels); }

Shape slid(const Shape& input, int64_t channels, Size window, Size stride, int64_t padding) {
  const auto side = [padding](int64_t length, int64_t reach, int64_t step) {
    return length + padding < reach ? 0 : (length + padding - reach) / step + 1;
  };
  return {channels, side(input.height, window.height, stride.height), side(input.width, window.width, stride.width)};
}

Shape scaled(const Shape& input, int64_t channels, int64_t factor, bool grows) {
  return grows ? Shape{channels, checked_product({input.height, factor}), checked_product({input.width, factor})}
               : Shape{channels, input.height / factor, input.width / factor};
}

Shape joined(const OutlineLayer& layer, std::span<const LayerShapes> before) {
  const Shape& first = before[layer.sources.front()].passed_on;
  Shape all = {0, first.height, first.width};
  for (const int source : layer.sources) {
    const Shape& next = before[source].passed_on;
    if (next.size() != first.size()) {
      throw InputError(
          layer.origin,
          fmt::format("[route] joins layer {} ({}) and layer {} ({}), whose sizes differ", layer.sources.front(),
                      in_words(first), source, in_words(next)),
          "Check `layers`, and that the strides divide width and height: most models take multiples of 32.");
    }
    all.channels = checked_product({all.channels + next.channels});
  }
  return {all.channels / layer.groups, all.height, all.width};
}

Shape output_of(const OutlineLayer& layer, const Shape& input, std::span<const LayerShapes> before) {
  const int64_t stride = layer.stride.width;
  const int64_t channels = layer.channels > 0 ? layer.channels : input.channels;
  switch (layer.kind) {
    case convolutional:
    case local:
    case maxpool:
    case local_avgpool:
      return slid(input, channels, layer.window, layer.blur > 0 ? Size{} : layer.stride, layer.padding);
    case deconvolutional: {
      const Shape spread = scaled(input, channels, stride, true);
      const int64_t rim = layer.window.width - stride - layer.padding;
      return {channels, spread.height + rim, spread.width + rim};
    }
    case connected:
    case avgpool: return {channels, 1, 1};
    case implicit:
    case crop: return {channels, layer.window.height, layer.window.width};
    case upsample: return scaled(input, channels, stride, !layer.reversed);
    case reorg:
    case reorg3d:
      return scaled(input, layer.reversed ? channels / (stride * stride) : checked_product({channels, stride, stride}),
                    stride, layer.reversed);
    case route: return joined(layer, before);
    case sam:
    case scale_channels: return before[layer.sources.front()].passed_on;
    case yolo:
    case gaussian_yolo:
    case region:
      if (input.channels == layer.channels) return input;
      throw InputError(layer.origin,
                       fmt::format("this [{}] needs {} channels for its classes and anchors, but is given {}",
                                   name_of(layer.kind), layer.channels, input.channels),
                       fmt::format("Set filters={} in the convolution before it.", layer.channels));
    default: return input;
  }
}

}  // namespace

std::vector<LayerShapes> outline_shapes(const DarknetOutline& outline, Size size) {
  std::vector<LayerShapes> shapes;
  shapes.reserve(outline.layers.size());
  Shape input = {outline.input.channels, size.height, size.width};
  for (const OutlineLayer& layer : outline.layers) {
    const Shape output = output_of(layer, input, shapes);
    const Shape passed_on =
        layer.blur > 0 ? slid(output, output.channels, {layer.blur, layer.blur}, layer.stride, layer.blur == 3 ? 2 : 0)
                       : output;
    const bool too_many_groups = layer.kind == convolutional && layer.groups > input.channels;
    if (std::min({passed_on.channels, passed_on.height, passed_on.width}) < 1 || too_many_groups) {
      throw InputError(layer.origin,
                       fmt::format("[{}] leaves nothing of its input, {}", name_of(layer.kind), in_words(input)),
                       "Raise width and height, or check this layer's size, stride and groups.");
    }
    values_in(output);  // refuses a size that the forecast's products would overflow on
    shapes.push_back({input, output, passed_on});
    input = passed_on;
  }
  return shapes;
}

}  // namespace snugnet
