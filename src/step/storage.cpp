#include "step/storage.hpp"

#include "step/padding.hpp"

namespace snugnet {

Storage::Storage(Step& step, const Network& network, Size input, int64_t images, bool training)
    : step_(step),
      network_(network),
      images_(images),
      training_(training),
      shapes_(stored_shapes(network, input, step.target)),
      parts_(network),
      homes_(network) {
  PerTensor<bool> needs_packing(network);
  for (const Node& node : network.nodes) {
    if (is_one_of<Convolution, Linear>(node.operation)) needs_packing[origin(node.inputs.front())] = true;
  }
  for (TensorId node = 0; node < network.node_count(); ++node) {
    if (network.get_if<Concat>(node) != nullptr && !repeats_input(node)) adopt_inputs(node, needs_packing);
  }
}

bool Storage::repeats_input(TensorId tensor) const {
  return (network_.get_if<Concat>(tensor) != nullptr && network_.nodes[tensor].inputs.size() == 1) ||
         (network_.get_if<Dropout>(tensor) != nullptr && !training_);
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
  const Buffer buffer = tensor == network_input
                            ? Buffer{Role::input}
                            : Buffer{Role::activation, Lifetime::local, 0, network_.nodes[tensor].layer};
  return step_.add_tensor(buffer, step_.target.precision, images_, shapes_[tensor]);
}

}  // namespace snugnet
