#include "step/storage.hpp"

#include <algorithm>

namespace snugnet {
namespace {

template <class Kind>
const Kind* layer_as(const Network& network, TensorId tensor) {
  return tensor == network_input ? nullptr : std::get_if<Kind>(&network.layers[tensor].operation);
}

/// A route that takes all or some channels of a single input.
const Concat* as_selection(const Network& network, TensorId tensor) {
  const auto* concat = layer_as<Concat>(network, tensor);
  return concat != nullptr && network.layers[tensor].inputs.size() == 1 ? concat : nullptr;
}

bool needs_packed_input(const Network& network, int layer) {
  return layer_as<Convolution>(network, layer) != nullptr || layer_as<Connected>(network, layer) != nullptr;
}

/// A convolution or a connected layer whose activation leaves each channel to itself.
template <class Kind>
const Kind* as_fused(const Network& network, TensorId tensor) {
  const Kind* layer = layer_as<Kind>(network, tensor);
  return layer != nullptr && !mixes_channels(layer->activation) ? layer : nullptr;
}

}  // namespace

Shapes stored_shapes(const Network& network, Size input, const Target& target) {
  PerTensor<int> sharers(network);  // whose kernels must keep the same shape
  for (int layer = 0; layer < network.layer_count(); ++layer) {
    if (const std::optional<int> owner = network.layers[layer].shares_with) sharers[layer] = sharers[*owner] = 1;
  }
  const auto is_dense_convolution = [&](TensorId tensor) {
    const auto* convolution = as_fused<Convolution>(network, tensor);
    return convolution != nullptr && convolution->groups == 1 && sharers[tensor] == 0;
  };
  const auto is_image = [&](TensorId tensor) {
    return tensor == network_input || layer_as<Crop>(network, tensor) != nullptr;
  };
  PerTensor<int> fussy_readers(network);
  for (int layer = 0; layer < network.layer_count(); ++layer) {
    for (const TensorId read : network.layers[layer].inputs) {
      const bool indifferent =
          is_image(read) ? is_dense_convolution(layer) : task_of(network.layers[layer].operation).has_value();
      fussy_readers[read] += indifferent ? 0 : 1;
    }
  }
  Shapes shapes = infer_shapes(network, input);
  for (TensorId tensor = network_input; tensor < network.layer_count(); ++tensor) {
    const bool can_pad =
        is_image(tensor) || is_dense_convolution(tensor) || as_fused<Connected>(network, tensor) != nullptr;
    if (can_pad && fussy_readers[tensor] == 0) {
      shapes[tensor].channels = round_up(shapes[tensor].channels, target.channel_multiple);
    }
  }
  return shapes;
}

Storage::Storage(Step& step, const Network& network, Size input, int64_t images, bool training)
    : step_(step),
      network_(network),
      images_(images),
      training_(training),
      shapes_(stored_shapes(network, input, step.target)),
      readers_(network),
      residuals_(network),
      parts_(network),
      homes_(network) {
  for (int layer = 0; layer < network.layer_count(); ++layer) {
    if (repeats_input(layer)) continue;
    for (const TensorId read : network.layers[layer].inputs) readers_[origin(read)].push_back(layer);
  }
  for (int layer = 0; layer < network.layer_count(); ++layer) {
    fold_shortcut(layer);
    adopt_inputs(layer);
  }
}

bool Storage::repeats_input(TensorId tensor) const {
  const Concat* selection = as_selection(network_, tensor);
  return (selection != nullptr && selection->parts == 1) ||
         (layer_as<Dropout>(network_, tensor) != nullptr && !training_);
}

TensorId Storage::origin(TensorId tensor) const {
  while (repeats_input(tensor)) tensor = network_.layers[tensor].inputs.front();
  return tensor;
}

void Storage::fold_shortcut(int layer) {
  const auto* add = layer_as<Add>(network_, layer);
  const std::vector<TensorId>& inputs = network_.layers[layer].inputs;
  const TensorId previous = layer - 1;
  if (add != nullptr && add->activation == Activation::linear && inputs.size() == 2 && inputs[0] == previous &&
      as_fused<Convolution>(network_, previous) != nullptr && readers_[previous].size() == 1 &&
      shapes_[inputs[1]] == shapes_[previous]) {
    residuals_[previous] = inputs[1];
    parts_[previous] = Part{layer, 0};
  }
}

void Storage::adopt_inputs(int layer) {
  const auto* concat = layer_as<Concat>(network_, layer);
  if (concat == nullptr || concat->parts != 1 || as_selection(network_, layer) != nullptr) return;
  const auto needs_packed = [&](int reader) { return needs_packed_input(network_, reader); };
  int64_t first_channel = 0;
  for (const TensorId input : network_.layers[layer].inputs) {
    const TensorId source = origin(input);
    if (source != network_input && !parts_[source] && as_selection(network_, source) == nullptr &&
        std::ranges::none_of(readers_[source], needs_packed)) {
      parts_[source] = Part{layer, first_channel};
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
  if (const Concat* selection = as_selection(network_, tensor)) {
    return home(network_.layers[tensor].inputs.front()).channels(selection->part * channels, channels);
  }
  if (const auto& part = parts_[tensor]) return home(part->of).channels(part->first_channel, channels);
  const Role role = tensor == network_input ? Role::input : Role::activation;
  return step_.add_tensor({role, Lifetime::local, 0, tensor}, step_.target.precision, images_, shapes_[tensor]);
}

}  // namespace snugnet
