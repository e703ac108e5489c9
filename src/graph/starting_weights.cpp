#include "graph/starting_weights.hpp"

#include <algorithm>

namespace snugnet {
namespace {

/// Not zero, which a ReLU would never leave.
constexpr float head_gain = 0.01F;

/// The logit of 1 %, as in Lin et al., "Focal Loss for Dense Object Detection". Under new_coords the gradient passes
/// through the logistic function, which is too flat there. Deep Gaussian models train only from higher still.
float objectness_prior(const BoxCoding& coding) { return coding.gaussian ? -2.F : coding.squashed ? -3.F : -4.6F; }

/// How a detector's head lays out its channels. Nothing for any other.
std::optional<YoloGrid> box_layout(const Operation& head) {
  if (const auto* region = std::get_if<RegionHead>(&head)) return region->grid({1, 1});
  const auto* yolo = std::get_if<YoloHead>(&head);
  return yolo != nullptr ? std::optional(yolo->grid({1, 1}, {1, 1})) : std::nullopt;
}

bool feeds(const LayerWeights& layer, const YoloGrid& head) {
  return std::ssize(layer.bias) == int64_t{head.mask_count} * head.channels_per_box();
}

void copy_filter(const LayerWeights& from, int64_t source, LayerWeights& to, int64_t target) {
  for (const auto block : {&LayerWeights::kernel, &LayerWeights::bias, &LayerWeights::scale, &LayerWeights::mean,
                           &LayerWeights::variance}) {
    const int64_t length = std::ssize(to.*block) / std::ssize(to.bias);
    std::copy_n((from.*block).begin() + source * length, length, (to.*block).begin() + target * length);
  }
}

void copy_box_filters(const LayerWeights& given, const YoloGrid& from, LayerWeights& own, const YoloGrid& to) {
  if (!feeds(given, from) || !feeds(own, to)) return;
  for (int64_t box = 0; box < to.mask_count; ++box) {
    for (int channel = 0; channel < to.channel(value_first_class); ++channel)
      copy_filter(given, box * from.channels_per_box() + channel, own, box * to.channels_per_box() + channel);
  }
}

/// Filters for another count of input channels that answer a grey image as these do.
LayerWeights with_input_channels(LayerWeights layer, const Filters& from, int64_t channels) {
  const int64_t pixels = from.kernel.height * from.kernel.width;
  std::vector<float> kernel(from.count * channels * pixels);
  for (int64_t index = 0; index < std::ssize(kernel); ++index) {
    const int64_t filter = index / (channels * pixels);
    for (int64_t channel = 0; channel < from.kernel.channels; ++channel) {
      kernel[index] += layer.kernel[(filter * from.kernel.channels + channel) * pixels + index % pixels] /
                       static_cast<float>(channels);
    }
  }
  layer.kernel = std::move(kernel);
  return layer;
}

}  // namespace

Weights starting_weights(const Network& network, uint64_t seed, Backbone backbone) {
  Weights weights = initial_weights(network, seed);
  for (const int head : network.heads()) {
    const std::optional<int> source = output_layer_of(network, head);
    const std::optional<YoloGrid> boxes = box_layout(network.layers[head].operation);
    if (!source || (!boxes && backbone == Backbone::random)) continue;
    LayerWeights& layer = weights.layers[*source];
    // Batch norm would undo the gain, and a model file that states its own start is obeyed.
    if (layer.scale.empty() && network.layers[*source].start.kind == Start::Kind::by_fan_in) {
      for (float& value : layer.kernel) value *= head_gain;
    }
    for (int box = 0; boxes && feeds(layer, *boxes) && box < boxes->mask_count; ++box)
      layer.bias[box * boxes->channels_per_box() + boxes->channel(value_object)] = objectness_prior(boxes->coding);
  }
  return weights;
}

int transfer_weights(const Network& from, const Weights& given, int covered, const Network& to, Weights& weights) {
  const Shapes from_shapes = infer_shapes(from);
  const Shapes to_shapes = infer_shapes(to);
  int whole = 0;
  for (int layer = 0; layer < covered; ++layer) {
    const std::optional<Filters> theirs = filters_of(from, from_shapes, layer);
    const std::optional<Filters> ours = filters_of(to, to_shapes, layer);
    if (!theirs || !ours || *theirs == *ours || to.layers[layer].shares_with) {
      weights.layers[layer] = given.layers[layer];
    } else if (theirs->count == ours->count && theirs->kernel.size() == ours->kernel.size()) {
      weights.layers[layer] = with_input_channels(given.layers[layer], *theirs, ours->kernel.channels);
    } else {
      continue;
    }
    ++whole;
  }
  for (const int head : to.heads()) {
    const std::optional<int> source = output_layer_of(to, head);
    const std::optional<YoloGrid> theirs = box_layout(from.layers[head].operation);
    const std::optional<YoloGrid> ours = box_layout(to.layers[head].operation);
    if (!source || *source >= covered || !theirs || !ours) continue;
    if (from_shapes[from.layers[*source].inputs.front()] == to_shapes[to.layers[*source].inputs.front()])
      copy_box_filters(given.layers[*source], *theirs, weights.layers[*source], *ours);
  }
  return whole;
}

}  // namespace snugnet
