#include "formats/onnx/layers.hpp"

#include <utility>

#include "formats/onnx/activations.hpp"
#include "formats/onnx/arithmetic.hpp"

namespace snugnet::onnx {
namespace {

Integers listed(Size size) { return {size.height, size.width}; }
Integers listed(const Shape& shape) { return {shape.channels, shape.height, shape.width}; }

Attributes attributes_of(const Window& window) {
  const auto [top, bottom, left, right] = window.padding;
  return {{"kernel_shape", listed(window.size)},
          {"strides", listed(window.stride)},
          {"pads", Integers{top, left, bottom, right}}};
}

/// The rectangle of this size whose first pixel is at `corner`.
Value cut(Graph& graph, const Value& x, Size corner, Size size) {
  return slice(graph, slice(graph, x, row_axis, corner.height, size.height), column_axis, corner.width, size.width);
}

/// Padding that counts is a step of its own, because OpenCV passes over count_include_pad.
Value average(Graph& graph, const Value& x, AveragePool pool) {
  const auto [top, bottom, left, right] = pool.counts_padding ? std::exchange(pool.window.padding, {}) : Padding{};
  return graph.add("AveragePool", {pad(graph, x, {0, top, left}, {0, bottom, right})}, attributes_of(pool.window));
}

/// Brings x to the shape of a sum, by the rule of partner_of().
Value overlay(Graph& graph, Value x, Shape shape, const Shape& sum) {
  const auto shorten = [&](Axis axis, int64_t& length, int64_t wanted, int64_t step) {
    if (length <= wanted) return;
    x = slice(graph, x, axis, 0, wanted, step);
    length = wanted;
  };
  shorten(channel_axis, shape.channels, sum.channels, 1);
  shorten(row_axis, shape.height, sum.height, shape.height / sum.height);
  shorten(column_axis, shape.width, sum.width, shape.width / sum.width);

  const Size step = {sum.height / shape.height, sum.width / shape.width};
  if (step != Size{1, 1}) {  // puts zeros between the pixels
    const Value ones = graph.constant("ones", {shape.channels, 1, 1, 1}, Floats(shape.channels, 1));
    x = graph.add("ConvTranspose", {x, ones},
                  {{"kernel_shape", Integers{1, 1}}, {"strides", listed(step)}, {"group", shape.channels}});
    shape = {shape.channels, (shape.height - 1) * step.height + 1, (shape.width - 1) * step.width + 1};
  }
  return pad(graph, x, {}, {sum.channels - shape.channels, sum.height - shape.height, sum.width - shape.width});
}

Value translate(Graph& graph, const Convolution& convolution, const Operands& operands) {
  Attributes attributes = attributes_of(convolution.window);
  attributes["dilations"] = listed(convolution.window.dilation);
  attributes["group"] = convolution.groups;
  return graph.add("Conv", {operands.x(), operands.learnt.factors.front(), operands.learnt.bias},
                   std::move(attributes));
}

Value translate(Graph& graph, const BatchNorm& /*norm*/, const Operands& operands) {
  return translate(graph, Convolution{.groups = operands.output.channels}, operands);
}

Value translate(Graph& graph, const Linear& /*linear*/, const Operands& operands) {
  const Value flat = graph.add("Flatten", {operands.x()});
  const Value sums =
      graph.add("Gemm", {flat, operands.learnt.factors.front(), operands.learnt.bias}, {{"transB", int64_t{1}}});
  return reshape(graph, sums, listed(operands.output));
}

Value translate(Graph& graph, const LocallyConnected& local, const Operands& operands) {
  const int64_t before = local.size / 2;
  const int64_t after = local.size - 1 - before;
  const Value padded = pad(graph, operands.x(), {0, before, before}, {0, after, after});
  Value sum = operands.learnt.bias;
  for (int64_t cell = 0; cell < local.size * local.size; ++cell) {
    const Value moved = cut(graph, padded, {cell / local.size, cell % local.size}, operands.output.size());
    sum = graph.add("Add", {graph.add("Mul", {moved, operands.learnt.factors[cell]}), sum});
  }
  return sum;
}

Value translate(Graph& graph, const Nonlinearity& nonlinearity, const Operands& operands) {
  return activated(graph, operands.x(), nonlinearity.activation);
}

Value translate(Graph& graph, const NormaliseChannels& normalise, const Operands& operands) {
  if (normalise.softmax) return graph.add("Softmax", {operands.x()}, {{"axis", int64_t{channel_axis}}});
  const Value positive = graph.add("Relu", {operands.x()});
  const Value mean = graph.add("ReduceMean", {positive}, {{"axes", Integers{channel_axis}}});
  return graph.add("Div", {positive, affine(graph, mean, {static_cast<float>(operands.output.channels), 1e-4F})});
}

Value translate(Graph& /*graph*/, const Dropout& /*dropout*/, const Operands& operands) { return operands.x(); }

Value translate(Graph& graph, const LocalResponse& response, const Operands& operands) {
  const auto [size, alpha, beta, kappa, averages] = response.rule;
  const float on_mean = averages ? alpha : alpha * static_cast<float>(size);
  // LRN always divides by its whole window, and ONNX Runtime's takes only these values.
  if (!averages && size % 2 == 1 && alpha > 0 && beta > 0) {
    return graph.add("LRN", {operands.x()},
                     {{"size", int64_t{size}}, {"alpha", on_mean}, {"beta", beta}, {"bias", kappa}});
  }
  const auto [channels, height, width] = operands.output;
  const Value channels_as_rows =
      reshape(graph, graph.add("Mul", {operands.x(), operands.x()}), {1, channels, height * width});
  const Window window = {.size = {size, 1}, .padding = {.top = (size - 1) / 2, .bottom = size / 2}};
  const Value means = reshape(graph, average(graph, channels_as_rows, {window, !averages}), listed(operands.output));
  return graph.add("Mul",
                   {operands.x(), graph.add("Pow", {affine(graph, means, {on_mean, kappa}), graph.scalar(-beta)})});
}

Value translate(Graph& graph, const MaxPool& pool, const Operands& operands) {
  return graph.add("MaxPool", {operands.x()}, attributes_of(pool.window));
}

Value translate(Graph& graph, const AveragePool& pool, const Operands& operands) {
  return average(graph, operands.x(), pool);
}

Value translate(Graph& graph, const GlobalAverage& /*average*/, const Operands& operands) {
  return graph.add("GlobalAveragePool", {operands.x()});
}

Value translate(Graph& graph, const SpaceToDepth& reorder, const Operands& operands) {
  if (reorder.order == SpaceToDepth::Order::flat) return reshape(graph, operands.x(), listed(operands.output));
  const auto [channels, height, width, stride] = reorder.lattice(operands.input());
  const Value cells = reshape(graph, operands.x(), {channels / (stride * stride) * height, stride, width, stride});
  return reshape(graph, graph.add("Transpose", {cells}, {{"perm", Integers{0, 2, 4, 1, 3}}}), listed(operands.output));
}

Value translate(Graph& graph, const Crop& crop, const Operands& operands) {
  const Size corner = {(operands.input().height - crop.size.height) / 2,
                       (operands.input().width - crop.size.width) / 2};
  return affine(graph, cut(graph, operands.x(), corner, crop.size), crop.signed_values ? Line{2, -1} : Line{});
}

Value translate(Graph& graph, const Slice& part, const Operands& operands) {
  return slice(graph, operands.x(), channel_axis, part.first_channel(operands.input()), operands.output.channels);
}

Value translate(Graph& graph, const Concat& /*concat*/, const Operands& operands) {
  std::vector<Value> parts;
  for (const Operand& input : operands.inputs) parts.push_back(input.value);
  return join(graph, std::move(parts), channel_axis);
}

Value translate(Graph& graph, const Add& /*add*/, const Operands& operands) {
  Value sum = operands.x();
  for (const Operand& term : std::span(operands.inputs).subspan(1)) sum = graph.add("Add", {sum, term.value});
  return sum;
}

Value translate(Graph& graph, const Subsample& /*subsample*/, const Operands& operands) {
  return overlay(graph, operands.x(), operands.input(), operands.output);
}

Value translate(Graph& graph, const Multiply& /*multiply*/, const Operands& operands) {
  return graph.add("Mul", {operands.inputs[1].value, operands.x()});
}

Value translate(Graph& graph, const Upsample& upsample, const Operands& operands) {
  Value x = affine(graph, operands.x(), {upsample.gain});
  if (upsample.factor == 1) return x;
  const auto factor = static_cast<float>(upsample.factor);
  return graph.add("Resize", {x, "", graph.constant("scales", {4}, {1, 1, factor, factor})},
                   {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
}

}  // namespace

Value add_operation(Graph& graph, const Operation& operation, const Operands& operands) {
  const auto add = [&]<class Kind>(const Kind& kind) -> Value {
    if constexpr (requires { translate(graph, kind, operands); }) return translate(graph, kind, operands);
    ensure(false, "a model file has the operation, and it ends no branch: add_heads() translates those");
    return {};
  };
  return std::visit(add, operation);
}

}  // namespace snugnet::onnx
