#include "step/kernel_fusion.hpp"

#include "step/padding.hpp"

namespace snugnet {

KernelFusion::KernelFusion(const Network& network, std::span<const Fused> order, const Storage& storage,
                           const PerTensor<bool>& wanted, const Target& target)
    : forward_(network), backward_(network), deferred_(network), first_readers_(network) {
  if (!target.fuses) return;
  const Shapes& shapes = storage.shapes();
  PerTensor<Activation> activations(network);
  const auto can_apply = [&](const Fused& reader, size_t place) {
    const Operation& lead = network.nodes[reader.lead].operation;
    const std::vector<TensorId>& inputs = reader.inputs;
    if (is_one_of<Convolution>(lead)) return forward_[reader.lead] && (backward_[reader.lead] || !wanted[reader.lead]);
    if (is_one_of<Multiply>(lead)) return place == 1;
    if (!is_one_of<Add>(lead)) return is_one_of<GlobalAverage>(lead);
    return place == 0 && inputs.size() == 2 && shapes[inputs[0]] == shapes[inputs[1]] &&
           activations[inputs[0]] == Activation::linear;
  };

  for (const Fused& fused : order) {
    if (const auto* convolution = network.get_if<Convolution>(fused.lead)) {
      const TensorId input = fused.inputs.front();
      const Holding& holding = storage.holdings()[input];
      const auto fuses = [&](kernel::Direction direction) {
        return !convolution->transposed &&
               target.fuses({direction, convolution->window, stored_groups(*convolution, shapes[fused.lead]), false,
                             holding.type, holding.images, shapes[input], shapes[fused.lead]});
      };
      forward_[fused.lead] = fuses(kernel::Direction::forward);
      backward_[fused.lead] = wanted[fused.lead] && fuses(wanted[input] ? kernel::Direction::input_gradient
                                                                        : kernel::Direction::weight_gradient);
      deferred_[fused.output] = fused.activation.is_fusable() && !fused.residual;
      activations[fused.output] = fused.activation;
    }
    for (size_t place = 0; place < fused.inputs.size(); ++place) {
      const TensorId input = fused.inputs[place];
      if (!can_apply(fused, place)) deferred_[input] = false;
      if (!first_readers_[input]) first_readers_[input] = fused.lead;
    }
    if (fused.residual) deferred_[*fused.residual] = false;
  }
}

}  // namespace snugnet
