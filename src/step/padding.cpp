#include "step/padding.hpp"

#include <algorithm>

namespace snugnet {
namespace {

bool keeps_zero(Activation activation) {
  float value = 0;
  with_activation(activation, [&](auto curve) { value = curve.value_at(0); });
  return value == 0;
}

/// Gathers tensors into families, each of which has the same channels and so is padded alike.
class Families {
 public:
  Families(const Network& network, const Shapes& shapes)
      : network_(network), shapes_(shapes), elders_(network), facts_(network), users_(network.parameters.size()) {
    for (TensorId tensor = network_input; tensor < network.node_count(); ++tensor) elders_[tensor] = tensor;
    for (const Node& node : network.nodes) {
      for (const ParameterId id : node.parameters) ++users_[id];
    }
    facts_[network_input].at_an_end = true;
    for (TensorId node = 0; node < network.node_count(); ++node) add(node);
  }

  /// Within the network, padding that more than doubles a large tensor costs more than it gains.
  bool pays_to_pad(TensorId tensor, int64_t multiple) {
    const Facts& facts = facts_of(tensor);
    const bool modest = 2 * shapes_[tensor].channels >= multiple;
    return !facts.must_be_exact && !(facts.loses_zero && facts.is_weighted) && (modest || facts.at_an_end);
  }

 private:
  struct Facts {
    bool must_be_exact = false;
    bool loses_zero = false;   // an activation fills the padding
    bool is_weighted = false;  // weights meet it, and would learn from what it holds
    bool at_an_end = false;    // it is the image, or a head reads it
  };

  TensorId eldest(TensorId tensor) {
    while (elders_[tensor] != tensor) tensor = elders_[tensor] = elders_[elders_[tensor]];
    return tensor;
  }
  Facts& facts_of(TensorId tensor) { return facts_[eldest(tensor)]; }

  void join(TensorId one, TensorId other) {
    const Facts more = facts_of(one);
    elders_[eldest(one)] = eldest(other);
    Facts& all = facts_of(other);
    all = {all.must_be_exact || more.must_be_exact, all.loses_zero || more.loses_zero,
           all.is_weighted || more.is_weighted, all.at_an_end || more.at_an_end};
  }

  bool works_by_channel(TensorId tensor) const {
    const Node& node = network_.nodes[tensor];
    if (const auto* convolution = std::get_if<Convolution>(&node.operation))
      return convolution->groups == convolution->filters &&
             convolution->groups == shapes_[node.inputs.front()].channels;
    return network_.is_alias(tensor) || is_one_of<BatchNorm, Nonlinearity, MaxPool, AveragePool, GlobalAverage, Add,
                                                  Multiply, Upsample, Resize, Dropout>(node.operation);
  }

  void add(TensorId tensor) {
    const Node& node = network_.nodes[tensor];
    const auto* convolution = std::get_if<Convolution>(&node.operation);
    const bool dense = convolution != nullptr ? convolution->groups == 1 : is_one_of<Linear>(node.operation);
    const bool shares = std::ranges::any_of(node.parameters, [&](ParameterId id) { return users_[id] > 1; });
    if (dense && !shares) {
      facts_of(node.inputs.front()).is_weighted = true;
    } else if (works_by_channel(tensor) && !shares) {
      for (const TensorId input : node.inputs) join(tensor, input);
      const auto* nonlinearity = std::get_if<Nonlinearity>(&node.operation);
      facts_of(tensor).loses_zero |= nonlinearity != nullptr && !keeps_zero(nonlinearity->activation);
    } else if (is_head(node.operation)) {
      for (const TensorId input : node.inputs) facts_of(input).at_an_end = true;
      facts_of(tensor).must_be_exact = true;
    } else {
      for (const TensorId input : node.inputs) facts_of(input).must_be_exact = true;
      (is_one_of<Crop, Input>(node.operation) ? facts_of(tensor).at_an_end : facts_of(tensor).must_be_exact) = true;
    }
  }

  const Network& network_;
  const Shapes& shapes_;
  PerTensor<TensorId> elders_;
  PerTensor<Facts> facts_;  // of each family's eldest
  std::vector<int> users_;
};

}  // namespace

Shapes stored_shapes(const Network& network, Size input, const Target& target) {
  const Shapes exact = infer_shapes(network, input);
  Families families(network, exact);
  Shapes stored = exact;
  for (TensorId tensor = network_input; tensor < network.node_count(); ++tensor) {
    if (families.pays_to_pad(tensor, target.channel_multiple))
      stored[tensor].channels = round_up(exact[tensor].channels, target.channel_multiple);
  }
  return stored;
}

}  // namespace snugnet
