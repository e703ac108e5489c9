#include "formats/onnx/weights.hpp"

#include "maths/batch_norm.hpp"

namespace snugnet::onnx {
namespace {

/// Leaves only the kernel and the bias. Batch norm alone counts as having a kernel of one 1 for each channel.
void fold_batch_norm(LayerWeights& weights) {
  if (weights.scale.empty()) return;
  if (weights.kernel.empty()) weights.kernel.assign(weights.bias.size(), 1);
  const ChannelTerms terms = {weights.bias.data(), weights.scale.data(), weights.mean.data(), weights.variance.data(),
                              batch_norm_epsilon};
  const int64_t length = std::ssize(weights.kernel) / std::ssize(weights.bias);
  for (int64_t filter = 0; filter < std::ssize(weights.bias); ++filter) {
    const Line line = terms.line(filter);
    for (float& value : std::span(weights.kernel).subspan(filter * length, length)) value *= line.gain;
    weights.bias[filter] = line.offset;
  }
}

/// Local filters count by row, column and channel. This is one cell of each, as an image.
Value add_cell(Graph& graph, const std::string& name, const Floats& filters, const Shape& shape, int64_t cell) {
  const int64_t cells = std::ssize(filters) / values_in(shape);
  Floats image;
  for (int64_t channel = 0; channel < shape.channels; ++channel) {
    for (int64_t pixel = 0; pixel < shape.height * shape.width; ++pixel)
      image.push_back(filters[(pixel * shape.channels + channel) * cells + cell]);
  }
  return graph.constant(name, {1, shape.channels, shape.height, shape.width}, std::move(image));
}

}  // namespace

Learnt add_weights(Graph& graph, const Operation& operation, const Filters& filters, const Shape& output,
                   LayerWeights weights) {
  if (std::holds_alternative<LocalFilter>(operation)) {
    Learnt learnt = {.bias = add_cell(graph, "bias", weights.bias, output, 0)};
    for (int64_t cell = 0; cell < values_in(filters.kernel); ++cell)
      learnt.factors.push_back(add_cell(graph, "kernel", weights.kernel, output, cell));
    return learnt;
  }
  fold_batch_norm(weights);
  Integers shape = {filters.count, filters.kernel.channels, filters.kernel.height, filters.kernel.width};
  if (std::holds_alternative<Connected>(operation)) shape = {filters.count, values_in(filters.kernel)};
  if (std::holds_alternative<BatchNorm>(operation)) shape = {filters.count, 1, 1, 1};
  return {{graph.constant("kernel", std::move(shape), std::move(weights.kernel))},
          graph.constant("bias", {filters.count}, std::move(weights.bias))};
}

}  // namespace snugnet::onnx
