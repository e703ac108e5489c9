#include "step/storage.hpp"

#include <algorithm>

#include "step/padding.hpp"

namespace snugnet {

PerTensor<Holding> holdings_of(const Network& network, const Holding& usual) {
  PerTensor<Holding> holdings(network);
  holdings[network_input] = usual;
  for (TensorId tensor = 0; tensor < network.node_count(); ++tensor) {
    const Node& node = network.nodes[tensor];
    const std::optional<Form> form = form_of(node.operation);
    holdings[tensor] =
        form ? Holding{form->images, form->fp32 ? DataType::fp32 : usual.type} : holdings[node.inputs.front()];
  }
  return holdings;
}

Storage::Storage(Step& step, const Network& network, Size input, int64_t images, bool training)
    : step_(step),
      network_(network),
      holdings_(holdings_of(network, {images, step.target.precision})),
      training_(training),
      shapes_(stored_shapes(network, input, step.target)),
      parts_(network),
      homes_(network) {
  PerTensor<bool> needs_packing(network);
  for (TensorId tensor = 0; tensor < network.node_count(); ++tensor) {
    const Node& node = network.nodes[tensor];
    const auto agrees = [&](TensorId read) { return holdings_[read] == holdings_[tensor]; };
    ensure(form_of(node.operation) || std::ranges::all_of(node.reads(), agrees),
           "a node's inputs agree in their images and their precision");
    if (is_one_of<Input, Strided, LayerNorm>(node.operation)) needs_packing[tensor] = true;
    if (!is_one_of<Convolution, Linear, Strided, LayerNorm, Output>(node.operation)) continue;
    for (const TensorId read : node.inputs) needs_packing[origin(read)] = true;
  }
  for (TensorId node = 0; node < network.node_count(); ++node) {
    if (network.get_if<Concat>(node) != nullptr && !repeats_input(node)) adopt_inputs(node, needs_packing);
  }
}

bool Storage::repeats_input(TensorId tensor) const {
  return network_.is_alias(tensor) || (network_.get_if<Dropout>(tensor) != nullptr && !training_);
}

TensorId Storage::origin(TensorId tensor) const {
  while (repeats_input(tensor)) tensor = network_.nodes[tensor].inputs.front();
  return tensor;
}

void Storage::adopt_inputs(TensorId concat, const PerTensor<bool>& needs_packing) {
  int64_t first_channel = 0;
  for (const TensorId input : network_.nodes[concat].inputs) {
    const TensorId source = origin(input);
    if (source != network_input && !parts_[source] && network_.get_if<Slice>(source) == nullptr &&
        !needs_packing[source]) {
      parts_[source] = Part{concat, first_channel};
    }
    first_channel += shapes_[input].channels;
  }
}

const View& Storage::home(TensorId tensor) {
  if (!homes_[tensor]) homes_[tensor] = place(tensor);
  return homes_[tensor];
}

View Storage::place(TensorId tensor) {
  const int64_t channels = shapes_[tensor].channels;
  if (repeats_input(tensor)) return home(origin(tensor));
  if (const auto* slice = network_.get_if<Slice>(tensor)) {
    const View whole = home(network_.nodes[tensor].inputs.front());
    return whole.channels(slice->first_channel(whole.shape), channels);
  }
  if (const auto& part = parts_[tensor]) return home(part->of).channels(part->first_channel, channels);
  Buffer buffer = {Role::input};
  if (network_.get_if<Input>(tensor) != nullptr) {
    buffer.lifetime = Lifetime::input;
  } else if (tensor != network_input) {
    buffer = {Role::activation, Lifetime::local, 0, network_.nodes[tensor].layer};
  }
  return step_.add_tensor(buffer, holdings_[tensor].type, holdings_[tensor].images, shapes_[tensor]);
}

}  // namespace snugnet
