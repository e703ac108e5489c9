#include "formats/onnx/translation.hpp"

#include <fmt/core.h>

#include "formats/onnx/arithmetic.hpp"
#include "formats/onnx/heads.hpp"
#include "maths/colour.hpp"

namespace snugnet::onnx {
namespace {

Value standardised(Graph& graph, const Value& images) {
  constexpr float least_deviation = 1e-5F / full_intensity;
  const auto mean = [&](const Value& x) { return graph.add("GlobalAveragePool", {x}); };
  const auto centre = [&](const Value& x) { return graph.add("Sub", {x, mean(x)}); };
  // Twice, or a channel of one colour would be left with its mean's rounding error, and that be enlarged to about 1.
  const Value centred = centre(centre(images));
  const Value deviation = graph.add("Sqrt", {mean(graph.add("Mul", {centred, centred}))});
  return graph.add("Div", {centred, affine(graph, deviation, {1, least_deviation})});
}

Value scaled(Graph& graph, const Value& images, const InputScaling& scaling) {
  return affine(graph, scaling.standardised ? standardised(graph, images) : images, {scaling.gain, scaling.offset});
}

}  // namespace

Graph translate(const Network& network, Weights weights) {
  const Shapes shapes = infer_shapes(network);
  Graph graph({"images", {network.input.channels, network.input.height, network.input.width}});
  PerTensor<Operand> tensors(network);
  std::vector<Learnt> learnt(network.layers.size());

  graph.enter("input");
  tensors[network_input] = {scaled(graph, graph.input().name, network.scaling), network.input};
  for (int index = 0; index < network.layer_count(); ++index) {
    const Layer& layer = network.layers[index];
    if (task_of(layer.operation)) continue;
    graph.enter(fmt::format("layer{}", index));
    if (const auto filters = filters_of(network, shapes, index); filters && !layer.shares_with)
      learnt[index] = add_weights(graph, layer.operation, *filters, shapes[index], std::move(weights.layers[index]));
    Site site = {.learnt = learnt[layer.shares_with.value_or(index)], .output = shapes[index]};
    for (const TensorId input : layer.inputs) site.inputs.push_back(tensors[input]);
    tensors[index] = {add_layer(graph, layer.operation, site), shapes[index]};
  }
  add_heads(graph, network, tensors);
  return graph;
}

}  // namespace snugnet::onnx
