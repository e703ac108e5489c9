#include "formats/onnx/translation.hpp"

#include <fmt/core.h>

#include "formats/onnx/arithmetic.hpp"
#include "formats/onnx/heads.hpp"
#include "graph/shape_inference.hpp"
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

Value scaled(Graph& graph, const Value& images, const InputScaling& scaling, int64_t channels) {
  const Value x = scaling.standardised ? standardised(graph, images) : images;
  const ChannelLines lines = scaling.lines();
  if (scaling.mean.size() == 1 && scaling.deviation.size() == 1) return affine(graph, x, lines[0]);
  Floats gains, offsets;
  for (int channel = 0; channel < channels; ++channel) {
    gains.push_back(lines[channel].gain);
    offsets.push_back(lines[channel].offset);
  }
  // A depthwise convolution, because OpenCV 4.6 broadcasts few constants.
  return graph.add(
      "Conv", {x, graph.constant("gains", {channels, 1, 1, 1}, gains), graph.constant("offsets", {channels}, offsets)},
      {{"kernel_shape", Integers{1, 1}}, {"group", channels}});
}

/// The batch norm that is folded into this node's constants, if any.
std::optional<TensorId> norm_of(const Network& network, TensorId node, std::optional<TensorId> sole_reader) {
  if (network.get_if<BatchNorm>(node) != nullptr) return node;
  const bool folds = is_one_of<Convolution, Linear>(network.nodes[node].operation) &&
                     !network.parameter_of(node, Parameter::Kind::bias) && sole_reader &&
                     network.get_if<BatchNorm>(*sole_reader) != nullptr;
  return folds ? sole_reader : std::nullopt;
}

}  // namespace

Graph translate(const Network& network, const Weights& weights) {
  const Shapes shapes = infer_shapes(network);
  const PerTensor<std::optional<TensorId>> readers = sole_readers(network);
  Graph graph({"images", {network.input.channels, network.input.height, network.input.width}});
  Constants constants(graph, network, weights);
  PerTensor<Operand> tensors(network);

  graph.enter("input");
  tensors[network_input] = {scaled(graph, graph.input().name, network.scaling, network.input.channels), network.input};
  for (TensorId index = 0; index < network.node_count(); ++index) {
    const snugnet::Node& node = network.nodes[index];
    if (ends_branch(node.operation) || !tensors[index].value.empty()) continue;
    graph.enter(fmt::format("layer{}", node.layer));
    const std::optional<TensorId> norm = norm_of(network, index, readers[index]);
    Operands operands = {.learnt = node.parameters.empty() ? Learnt{} : constants.of(index, norm),
                         .output = shapes[index]};
    for (const TensorId input : node.inputs) operands.inputs.push_back(tensors[input]);
    tensors[norm.value_or(index)] = tensors[index] = {add_operation(graph, node.operation, operands), shapes[index]};
  }
  add_heads(graph, network, tensors);
  return graph;
}

}  // namespace snugnet::onnx
