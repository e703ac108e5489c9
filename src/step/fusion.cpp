#include "step/fusion.hpp"

#include <algorithm>

namespace snugnet {
namespace {

class Fuser {
 public:
  Fuser(const Network& network, const Shapes& shapes)
      : network_(network), shapes_(shapes), readers_(sole_readers(network)), taken_(network) {}

  /// Nothing if the node is part of another's.
  std::optional<Fused> led_by(TensorId lead) {
    if (taken_[lead] || is_part_of_sum(lead) || network_.is_alias(lead)) return std::nullopt;
    const Operation& operation = network_.nodes[lead].operation;
    Fused fused = {.lead = lead, .inputs = inputs_of(lead), .output = lead};
    if (is_one_of<BatchNorm>(operation)) fused.norm = lead;
    if (is_one_of<Convolution, Linear>(operation)) {
      if (const auto norm = next<BatchNorm>(fused.output)) fused.norm = take(*norm, fused);
    }
    if (is_one_of<Convolution, Linear, LocallyConnected, BatchNorm, Add, Multiply>(operation)) {
      if (const auto last = next<Nonlinearity>(fused.output))
        fused.activation = network_.get_if<Nonlinearity>(take(*last, fused))->activation;
    }
    if (is_one_of<Convolution>(operation)) take_residual(fused);
    return fused;
  }

 private:
  /// The tensor's sole reader, if that is of this kind and has it as its first input.
  template <class Kind>
  std::optional<TensorId> next(TensorId tensor) const {
    const std::optional<TensorId> reader = readers_[tensor];
    const bool joins =
        reader && network_.get_if<Kind>(*reader) != nullptr && network_.nodes[*reader].inputs.front() == tensor;
    return joins ? reader : std::nullopt;
  }

  TensorId take(TensorId node, Fused& fused) {
    taken_[node] = true;
    return fused.output = node;
  }

  void take_residual(Fused& fused) {
    const std::optional<TensorId> sum = next<Add>(fused.output);
    if (!sum || next<Nonlinearity>(*sum)) return;
    const std::vector<TensorId> terms = inputs_of(*sum);
    if (terms.size() != 2 || shapes_[terms[1]] != shapes_[*sum]) return;
    fused.residual = terms[1];
    take(*sum, fused);
  }

  bool is_part_of_sum(TensorId tensor) const {
    const std::optional<TensorId> reader = readers_[tensor];
    return network_.get_if<Subsample>(tensor) != nullptr && reader && network_.get_if<Add>(*reader) != nullptr &&
           !next<Add>(tensor);
  }

  std::vector<TensorId> inputs_of(TensorId node) const {
    std::vector<TensorId> inputs;
    for (TensorId input : network_.nodes[node].reads()) {
      if (is_part_of_sum(input)) input = network_.nodes[input].inputs.front();
      while (network_.is_alias(input)) input = network_.nodes[input].inputs.front();
      inputs.push_back(input);
    }
    return inputs;
  }

  const Network& network_;
  const Shapes& shapes_;
  PerTensor<std::optional<TensorId>> readers_;
  PerTensor<bool> taken_;
};

}  // namespace

std::vector<Fused> fuse(const Network& network, const Shapes& shapes) {
  Fuser fuser(network, shapes);
  std::vector<Fused> all;
  for (TensorId node = 0; node < network.node_count(); ++node) {
    if (std::optional<Fused> fused = fuser.led_by(node)) all.push_back(std::move(*fused));
  }
  std::ranges::sort(all, {}, &Fused::output);  // a residual may come after the lead
  return all;
}

}  // namespace snugnet
