#include "formats/onnx/activations.hpp"

#include "formats/onnx/arithmetic.hpp"

namespace snugnet::onnx {
namespace {

/// Not as Clip, whose bounds OpenCV 4.6 cannot read.
Value clip(Graph& graph, const Value& x, float low, float high) {
  const float span = high - low;
  return affine(graph, graph.add("HardSigmoid", {x}, {{"alpha", 1 / span}, {"beta", -low / span}}), {span, low});
}

Value leak(Graph& graph, const Value& x, float slope) { return graph.add("LeakyRelu", {x}, {{"alpha", slope}}); }

/// Of slope `inner` between `low` and `high`, and of slope `outer` beyond.
Value bent(Graph& graph, const Value& x, float low, float high, float inner, float outer) {
  return graph.add("Add", {affine(graph, clip(graph, x, low, high), {inner - outer}), affine(graph, x, {outer})});
}

Value gelu(Graph& graph, const Value& x) {
  const Value rate = affine(graph, graph.add("Mul", {x, x}), {2 * 0.035677F, 2 * 0.797885F});
  return graph.add("Mul", {x, graph.add("Sigmoid", {graph.add("Mul", {x, rate})})});
}

Value stair(Graph& graph, const Value& x) {
  const Value steps = graph.add("Floor", {affine(graph, x, {0.5F})});
  return graph.add("Add", {steps, graph.add("Relu", {graph.add("Add", {x, affine(graph, steps, {-2, -1})})})});
}

}  // namespace

Value activated(Graph& graph, const Value& x, Activation activation) {
  const auto times_x = [&](const Value& factor) { return graph.add("Mul", {x, factor}); };
  switch (activation.kind) {
    using enum Activation::Kind;
    case linear: break;
    case relu: return graph.add("Relu", {x});
    case leaky: return leak(graph, x, activation.negative_slope);
    case logistic: return graph.add("Sigmoid", {x});
    case swish: return times_x(graph.add("Sigmoid", {x}));
    case mish: return times_x(graph.add("Tanh", {graph.add("Softplus", {x})}));
    case hard_swish: return times_x(activated(graph, x, hard_sigmoid));
    case hard_sigmoid: return graph.add("HardSigmoid", {x}, {{"alpha", 1 / 6.F}, {"beta", 0.5F}});
    case erf_gelu: return times_x(affine(graph, graph.add("Erf", {affine(graph, x, {0.70710678F})}), {0.5F, 0.5F}));
    case relu6: return clip(graph, x, 0, 6);
    case ramp: return affine(graph, leak(graph, x, 0.1F / 1.1F), {1.1F});
    case elu: return graph.add("Elu", {x});
    case selu: return graph.add("Selu", {x}, {{"alpha", 1.6732F}, {"gamma", 1.0507F}});
    case gelu: return onnx::gelu(graph, x);
    case tanh: return graph.add("Tanh", {x});
    case scaled_tanh: return affine(graph, graph.add("Tanh", {affine(graph, x, {2 / 3.F})}), {1.7159F});
    case loggy: return graph.add("Tanh", {affine(graph, x, {0.5F})});
    case hardtan: return clip(graph, x, -1, 1);
    case lhtan: return bent(graph, x, 0, 1, 1, 0.001F);
    case plse: return affine(graph, bent(graph, x, -4, 4, 0.125F, 0.01F), {1, 0.5F});
    case stair: return onnx::stair(graph, x);
    case hard_mish: return times_x(graph.add("HardSigmoid", {x}, {{"alpha", 0.5F}, {"beta", 1.F}}));
  }
  return x;
}

}  // namespace snugnet::onnx
