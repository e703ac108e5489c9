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

/// Brings a shortcut's input to the shape of the sum, by the rule of partner_of().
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

// Each operation, up to its activation.

Value translate(Graph& graph, const Convolution& convolution, const Site& site) {
  Attributes attributes = attributes_of(convolution.window);
  attributes["dilations"] = listed(convolution.window.dilation);
  attributes["group"] = convolution.groups;
  return graph.add("Conv", {site.x(), site.learnt.factors.front(), site.learnt.bias}, std::move(attributes));
}

Value translate(Graph& graph, const BatchNorm& /*norm*/, const Site& site) {
  return translate(graph, Convolution{.groups = site.output.channels}, site);
}

Value translate(Graph& graph, const Connected& /*connected*/, const Site& site) {
  const Value flat = graph.add("Flatten", {site.x()});
  const Value sums = graph.add("Gemm", {flat, site.learnt.factors.front(), site.learnt.bias}, {{"transB", int64_t{1}}});
  return reshape(graph, sums, listed(site.output));
}

Value translate(Graph& graph, const LocalFilter& local, const Site& site) {
  const int64_t before = local.size / 2;
  const int64_t after = local.size - 1 - before;
  const Value padded = pad(graph, site.x(), {0, before, before}, {0, after, after});
  Value sum = site.learnt.bias;
  for (int64_t cell = 0; cell < local.size * local.size; ++cell) {
    const Value moved = cut(graph, padded, {cell / local.size, cell % local.size}, site.output.size());
    sum = graph.add("Add", {graph.add("Mul", {moved, site.learnt.factors[cell]}), sum});
  }
  return sum;
}

Value translate(Graph& /*graph*/, const Nonlinearity& /*layer*/, const Site& site) { return site.x(); }
Value translate(Graph& /*graph*/, const Dropout& /*dropout*/, const Site& site) { return site.x(); }

Value translate(Graph& graph, const LocalResponse& response, const Site& site) {
  const auto [size, alpha, beta, kappa, averages] = response.rule;
  const float on_mean = averages ? alpha : alpha * static_cast<float>(size);
  // LRN always divides by its whole window, and ONNX Runtime's takes only these values.
  if (!averages && size % 2 == 1 && alpha > 0 && beta > 0) {
    return graph.add("LRN", {site.x()}, {{"size", int64_t{size}}, {"alpha", on_mean}, {"beta", beta}, {"bias", kappa}});
  }
  const auto [channels, height, width] = site.output;
  const Value channels_as_rows = reshape(graph, graph.add("Mul", {site.x(), site.x()}), {1, channels, height * width});
  const Window window = {.size = {size, 1}, .padding = {.top = (size - 1) / 2, .bottom = size / 2}};
  const Value means = reshape(graph, average(graph, channels_as_rows, {window, !averages}), listed(site.output));
  return graph.add("Mul", {site.x(), graph.add("Pow", {affine(graph, means, {on_mean, kappa}), graph.scalar(-beta)})});
}

Value translate(Graph& graph, const MaxPool& pool, const Site& site) {
  return graph.add("MaxPool", {site.x()}, attributes_of(pool.window));
}

Value translate(Graph& graph, const AveragePool& pool, const Site& site) { return average(graph, site.x(), pool); }

Value translate(Graph& graph, const GlobalAverage& /*average*/, const Site& site) {
  return graph.add("GlobalAveragePool", {site.x()});
}

Value translate(Graph& graph, const SpaceToDepth& fold, const Site& site) {
  if (fold.order == SpaceToDepth::Order::flat) return reshape(graph, site.x(), listed(site.output));
  const auto [channels, height, width, stride] = fold.lattice(site.input());
  const Value cells = reshape(graph, site.x(), {channels / (stride * stride) * height, stride, width, stride});
  return reshape(graph, graph.add("Transpose", {cells}, {{"perm", Integers{0, 2, 4, 1, 3}}}), listed(site.output));
}

Value translate(Graph& graph, const Crop& crop, const Site& site) {
  const Size corner = {(site.input().height - crop.size.height) / 2, (site.input().width - crop.size.width) / 2};
  return affine(graph, cut(graph, site.x(), corner, crop.size), crop.signed_values ? Line{2, -1} : Line{});
}

Value translate(Graph& graph, const Concat& concat, const Site& site) {
  std::vector<Value> parts;
  for (const auto& [x, shape] : site.inputs) {
    const int64_t channels = shape.channels / concat.parts;
    parts.push_back(concat.parts == 1 ? x : slice(graph, x, channel_axis, concat.part * channels, channels));
  }
  return join(graph, std::move(parts), channel_axis);
}

Value translate(Graph& graph, const Add& /*add*/, const Site& site) {
  Value sum = site.x();
  for (const Operand& term : std::span(site.inputs).subspan(1))
    sum = graph.add("Add", {sum, overlay(graph, term.value, term.shape, site.output)});
  return sum;
}

Value translate(Graph& graph, const Gate& /*gate*/, const Site& site) {
  return graph.add("Mul", {site.inputs[1].value, site.x()});
}

Value translate(Graph& graph, const Upsample& upsample, const Site& site) {
  Value x = affine(graph, site.x(), {upsample.gain});
  if (upsample.factor == 1) return x;
  const auto factor = static_cast<float>(upsample.factor);
  return graph.add("Resize", {x, "", graph.constant("scales", {4}, {1, 1, factor, factor})},
                   {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
}

}  // namespace

Value add_layer(Graph& graph, const Operation& operation, const Site& site) {
  return std::visit(
      [&](const auto& kind) -> Value {
        if constexpr (requires { kind.task; }) {
          ensure(false, "a head is not translated as a layer");
          return {};
        } else if constexpr (requires { kind.activation; }) {
          return activated(graph, translate(graph, kind, site), kind.activation, site.output.channels);
        } else {
          return translate(graph, kind, site);
        }
      },
      operation);
}

}  // namespace snugnet::onnx
