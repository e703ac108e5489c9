#include "graph/operations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace snugnet {
namespace {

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

Shape pooled(const Window& window, const Shape& input) {
  ensure(window.dilation == Size{1, 1}, "a pooling window is not dilated");
  const Padding& padding = window.padding;
  if (std::max(padding.top, padding.bottom) >= window.size.height ||
      std::max(padding.left, padding.right) >= window.size.width) {
    throw InputError("some of its windows would hold nothing but padding", "Use less padding or a larger window.");
  }
  return slide(window, input, input.channels);
}

std::vector<Parameter> weight_and_bias(const std::vector<int64_t>& shape, bool bias) {
  std::vector<Parameter> parameters = {{"weight", Parameter::Kind::weight, shape}};
  if (bias) parameters.push_back({"bias", Parameter::Kind::bias, {shape.front()}});
  return parameters;
}

}  // namespace

Shape Convolution::output_shape(std::span<const Shape> inputs) const {
  const Shape& input = only(inputs);
  if (input.channels % groups != 0 || filters % groups != 0) {
    throw InputError(fmt::format("groups={} must divide both its {} input channels and its {} filters", groups,
                                 input.channels, filters),
                     "Change groups or filters.");
  }
  if (!transposed) return slide(window, input, filters);
  const auto& [size, stride, padding, dilation] = window;
  ensure(transposed->height < stride.height && transposed->width < stride.width, "the output's padding is in reach");
  const auto spread = [](int64_t length, int64_t step, int64_t taps, int64_t gap) {
    return (length - 1) * step + (taps - 1) * gap + 1;
  };
  return {
      filters,
      spread(input.height, stride.height, size.height, dilation.height) + transposed->height - padding.top -
          padding.bottom,
      spread(input.width, stride.width, size.width, dilation.width) + transposed->width - padding.left - padding.right};
}

std::vector<Parameter> Convolution::parameters(const Shape& input) const {
  std::vector<Parameter> own =
      weight_and_bias({filters, input.channels / groups, window.size.height, window.size.width}, bias);
  if (transposed) own.front().shape = {input.channels, filters / groups, window.size.height, window.size.width};
  return own;
}

Shape Linear::output_shape(std::span<const Shape> /*inputs*/) const { return {outputs, 1, 1}; }

std::vector<Parameter> Linear::parameters(const Shape& input) const {
  return weight_and_bias({outputs, values_in(input)}, bias);
}

Shape LocallyConnected::output_shape(std::span<const Shape> inputs) const { return only(inputs); }

std::vector<Parameter> LocallyConnected::parameters(const Shape& input) const {
  return {{"weight", Parameter::Kind::weight, {input.height, input.width, input.channels, size, size}},
          {"bias", Parameter::Kind::bias, {input.height, input.width, input.channels}}};
}

Shape BatchNorm::output_shape(std::span<const Shape> inputs) const { return only(inputs); }

std::vector<Parameter> BatchNorm::parameters(const Shape& input) const {
  using enum Parameter::Kind;
  const std::vector<int64_t> shape = {input.channels};
  return {{"bias", bias, shape},
          {"weight", scale, shape},  // PyTorch's name for it
          {"running_mean", running_mean, shape},
          {"running_var", running_variance, shape}};
}

Shape LayerNorm::output_shape(std::span<const Shape> inputs) const {
  ensure(takes(only(inputs).channels), "a layer norm has channels that it takes");
  return only(inputs);
}

std::vector<Parameter> LayerNorm::parameters(const Shape& input) const {
  return {{"bias", Parameter::Kind::bias, {input.channels}}, {"weight", Parameter::Kind::scale, {input.channels}}};
}

Shape NormaliseChannels::output_shape(std::span<const Shape> inputs) const { return only(inputs); }

Shape Nonlinearity::output_shape(std::span<const Shape> inputs) const { return only(inputs); }

Shape LocalResponse::output_shape(std::span<const Shape> inputs) const { return only(inputs); }

Shape MaxPool::output_shape(std::span<const Shape> inputs) const {
  if (window.size.height > 256 || window.size.width > 256) {  // a position in the window is kept in two bytes
    throw InputError("its window is larger than 256x256", "Pool in two steps.");
  }
  return pooled(window, only(inputs));
}

Shape AveragePool::output_shape(std::span<const Shape> inputs) const { return pooled(window, only(inputs)); }

Shape GlobalAverage::output_shape(std::span<const Shape> inputs) const { return {only(inputs).channels, 1, 1}; }

Shape SpaceToDepth::output_shape(std::span<const Shape> inputs) const {
  const auto [channels, height, width] = only(inputs);
  if (order == Order::flat) return {values_in(only(inputs)), 1, 1};
  if (height % stride != 0 || width % stride != 0) {
    throw InputError(fmt::format("stride={} does not divide its {}x{} input", stride, width, height),
                     "Change width and height.");
  }
  if (order == Order::yolov2 && channels % (stride * stride) != 0) {
    throw InputError(fmt::format("the square of stride={} does not divide its {} channels", stride, channels),
                     "Change the filters before it, or use [reorg3d].");
  }
  return {checked_product({channels, stride, stride}), height / stride, width / stride};
}

BlockLattice SpaceToDepth::lattice(const Shape& input) const {
  const Shape shape = order == Order::blocks ? output_shape({&input, 1}) : input;
  return {shape.channels, shape.height, shape.width, order == Order::flat ? 1 : stride};
}

Shape Crop::output_shape(std::span<const Shape> inputs) const {
  const Shape& input = only(inputs);
  if (size.height > input.height || size.width > input.width) {
    throw InputError(fmt::format("it cuts {}x{} out of {}x{}", size.width, size.height, input.width, input.height),
                     "Raise width and height, or lower crop_width and crop_height.");
  }
  return {input.channels, size.height, size.width};
}

Shape Slice::output_shape(std::span<const Shape> inputs) const {
  ensure(first >= 0 && count > 0 && first + count <= parts, "a slice takes parts that exist");
  const auto [channels, height, width] = only(inputs);
  if (channels % parts != 0) {
    throw InputError(fmt::format("groups={} does not divide its input's {} channels", parts, channels),
                     "Change groups, or the filters of the layer that it reads.");
  }
  return {channels / parts * count, height, width};
}

Shape Concat::output_shape(std::span<const Shape> inputs) const {
  Shape output = {0, inputs.front().height, inputs.front().width};
  for (const Shape& input : inputs) {
    if (input.size() != output.size()) {
      throw InputError(fmt::format("it joins {} with {}", describe(inputs.front()), describe(input)),
                       "Its inputs must have the same width and height.");
    }
    output.channels = checked_product({output.channels + input.channels});  // a chain of them can keep doubling it
  }
  return output;
}

Shape Add::output_shape(std::span<const Shape> inputs) const {
  ensure(inputs.size() >= 2, "a sum has at least two terms");
  for (const Shape& input : inputs) {
    if (input == inputs.front()) continue;
    throw InputError(fmt::format("it adds {} to {}", describe(input), describe(inputs.front())),
                     "Its inputs must have the same shape.");
  }
  return inputs.front();
}

Shape Subsample::output_shape(std::span<const Shape> inputs) const {
  ensure(inputs.size() == 2, "a subsampling has an input and a model for its shape");
  return inputs[1];
}

Shape Multiply::output_shape(std::span<const Shape> inputs) const {
  ensure(inputs.size() == 2, "a product has two factors");
  if (inputs[0] != inputs[1] && inputs[0] != Shape{inputs[1].channels, 1, 1}) {
    throw InputError(fmt::format("it multiplies {} by {}", describe(inputs[1]), describe(inputs[0])),
                     "The layer before it must have the other's shape, or one pixel of as many channels.");
  }
  return inputs[1];
}

Shape Upsample::output_shape(std::span<const Shape> inputs) const {
  const Shape& input = only(inputs);
  return {input.channels, checked_product({input.height, factor}), checked_product({input.width, factor})};
}

ResizeWalk Resize::walk(const Shape& input, bool transposed) const {
  const auto axis = [&](float scale, int64_t inputs, int64_t outputs) {
    return AxisResize{method, from_edges, scale, static_cast<int>(inputs), static_cast<int>(outputs)};
  };
  return {axis(row_scale, input.height, size.height), axis(column_scale, input.width, size.width), transposed};
}

Shape Resize::output_shape(std::span<const Shape> inputs) const {
  return {only(inputs).channels, size.height, size.width};
}

Shape Dropout::output_shape(std::span<const Shape> inputs) const {
  ensure(probability >= 0 && probability < 1, "a dropout probability is in [0, 1)");
  return only(inputs);
}

Shape Output::output_shape(std::span<const Shape> inputs) const { return only(inputs); }

std::string_view name_of(const Operation& operation) {
  return std::visit([](const auto& kind) { return kind.name; }, operation);
}

std::vector<Parameter> parameters_for(const Operation& operation, const Shape& input) {
  const auto parameters = [&](const auto& kind) -> std::vector<Parameter> {
    if constexpr (requires { kind.parameters(input); }) return kind.parameters(input);
    return {};
  };
  return std::visit(parameters, operation);
}

std::optional<Form> form_of(const Operation& operation) {
  const auto form = [](const auto& kind) -> std::optional<Form> {
    if constexpr (requires { kind.form; }) return kind.form;
    return std::nullopt;
  };
  return std::visit(form, operation);
}

std::optional<Targets> targets_of(const Operation& operation) {
  const auto targets = [](const auto& kind) -> std::optional<Targets> {
    if constexpr (requires { kind.targets; }) return kind.targets;
    return std::nullopt;
  };
  return std::visit(targets, operation);
}

}  // namespace snugnet
