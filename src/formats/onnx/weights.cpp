#include "formats/onnx/weights.hpp"

namespace snugnet::onnx {

const Learnt& Constants::of(TensorId node, std::optional<TensorId> norm) {
  std::vector<ParameterId> ids = network_.nodes[node].parameters;
  if (norm) ids.push_back(network_.nodes[*norm].parameters.front());
  const auto [place, is_new] = added_.try_emplace(ids);
  if (is_new)
    place->second = network_.get_if<LocallyConnected>(node) != nullptr ? add_local(node) : add_filters(node, norm);
  return place->second;
}

Floats Constants::values_of(TensorId node, Parameter::Kind kind) const {
  const std::optional<ParameterId> id = network_.parameter_of(node, kind);
  return id ? values_[*id] : Floats{};
}

/// Its filters count by row, column and channel. Each constant is one cell of them all, as an image.
Learnt Constants::add_local(TensorId node) {
  const std::vector<int64_t>& lengths = network_.parameters[network_.nodes[node].parameters.front()].shape;
  const Shape shape = {lengths[2], lengths[0], lengths[1]};
  const auto add_cell = [&](const std::string& name, const Floats& filters, int64_t cell) {
    const int64_t cells = std::ssize(filters) / values_in(shape);
    Floats image;
    for (int64_t channel = 0; channel < shape.channels; ++channel) {
      for (int64_t pixel = 0; pixel < shape.height * shape.width; ++pixel)
        image.push_back(filters[(pixel * shape.channels + channel) * cells + cell]);
    }
    return graph_.constant(name, {1, shape.channels, shape.height, shape.width}, std::move(image));
  };
  Learnt learnt = {.bias = add_cell("bias", values_of(node, Parameter::Kind::bias), 0)};
  const Floats weight = values_of(node, Parameter::Kind::weight);
  for (int64_t cell = 0; cell < lengths[3] * lengths[4]; ++cell)
    learnt.factors.push_back(add_cell("weight", weight, cell));
  return learnt;
}

Learnt Constants::add_filters(TensorId node, std::optional<TensorId> norm) {
  using Kind = Parameter::Kind;
  Integers shape = network_.parameters[network_.nodes[node].parameters.front()].shape;
  const int64_t filters = shape.front();
  if (node == norm) shape = {filters, 1, 1, 1};
  Floats weight = node == norm ? Floats(filters, 1) : values_of(node, Kind::weight);
  Floats bias = values_of(norm.value_or(node), Kind::bias);
  bias.resize(filters);
  if (norm) {
    const Floats scale = values_of(*norm, Kind::scale);
    const Floats mean = values_of(*norm, Kind::running_mean);
    const Floats variance = values_of(*norm, Kind::running_variance);
    const ChannelTerms terms = {bias.data(), scale.data(), mean.data(), variance.data(),
                                network_.get_if<BatchNorm>(*norm)->epsilon};
    const int64_t length = std::ssize(weight) / filters;
    for (int64_t filter = 0; filter < filters; ++filter) {
      const Line line = terms.line(filter);
      for (float& value : std::span(weight).subspan(filter * length, length)) value *= line.gain;
      bias[filter] = line.offset;
    }
  }
  return {{graph_.constant("weight", std::move(shape), std::move(weight))},
          graph_.constant("bias", {filters}, std::move(bias))};
}

}  // namespace snugnet::onnx
