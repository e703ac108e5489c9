#include "graph/starting_weights.hpp"

#include <algorithm>
#include <cmath>

#include "graph/shape_inference.hpp"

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

std::optional<ParameterId> find_in_layer(const Network& network, int layer, Parameter::Kind kind) {
  for (const ParameterId id : network.parameters_of_layer(layer)) {
    if (network.parameters[id].kind == kind) return id;
  }
  return std::nullopt;
}

/// Whether the parameter has a row for each of the head's channels.
bool feeds(const Parameter& parameter, const YoloGrid& head) {
  return parameter.shape.front() == int64_t{head.mask_count} * head.channels_per_box();
}

/// Each level expects a few objects in all, and each side to lie about a cell and a half away. From even bins, the box
/// of a small object would barely overlap it, and so weigh nothing.
void start_anchor_free(const Network& network, TensorId head, Weights& weights) {
  constexpr float expected_objects = 4;
  constexpr float fall_for_bin = 0.5F;
  const Shapes shapes = infer_shapes(network);
  for (int input = 0; input < 2 * pyramid_levels; ++input) {
    const std::optional<TensorId> source = source_of(network, head, input);
    const auto bias = source ? network.parameter_of(*source, Parameter::Kind::bias) : std::nullopt;
    if (!bias) continue;
    for (float& value : weights.values[network.nodes[*source].parameters.front()]) value *= head_gain;
    const float odds = std::min(expected_objects / static_cast<float>(values_in(shapes[*source])), 0.1F);
    for (int channel = 0; float& value : weights.values[*bias])
      value = input < pyramid_levels ? -fall_for_bin * static_cast<float>(channel++ % distance_bins) : std::log(odds);
  }
}

void copy_box_rows(const std::vector<float>& given, const YoloGrid& from, std::vector<float>& own, const YoloGrid& to) {
  const int64_t row = std::ssize(own) / to.mask_count / to.channels_per_box();
  for (int64_t box = 0; box < to.mask_count; ++box) {
    std::copy_n(given.begin() + box * from.channels_per_box() * row, to.channel(value_first_class) * row,
                own.begin() + box * to.channels_per_box() * row);
  }
}

/// Filters for another count of input channels that respond to a grey image as these do.
std::vector<float> recoloured(const std::vector<float>& given, int64_t filters, int64_t from, int64_t to) {
  const int64_t pixels = std::ssize(given) / filters / from;
  std::vector<float> weight(filters * to * pixels);
  for (int64_t index = 0; index < std::ssize(weight); ++index) {
    const int64_t filter = index / (to * pixels);
    for (int64_t channel = 0; channel < from; ++channel)
      weight[index] += given[(filter * from + channel) * pixels + index % pixels] / static_cast<float>(to);
  }
  return weight;
}

/// From one network's weights to those of a variant of it.
class Transfer {
 public:
  Transfer(const Network& from, const Weights& given, const Network& to, Weights& weights)
      : from_(from),
        to_(to),
        from_shapes_(infer_shapes(from)),
        to_shapes_(infer_shapes(to)),
        given_(given.values),
        values_(weights.values) {}

  /// False, with nothing taken, if the layer has other outputs.
  bool take_layer(int layer) {
    const std::vector<ParameterId> ids = to_.parameters_of_layer(layer);
    const auto has_same_outputs = [&](ParameterId id) {
      const std::vector<int64_t>& theirs = from_.parameters[id].shape;
      const Parameter& ours = to_.parameters[id];
      return ours.kind == Parameter::Kind::weight ? theirs.front() == ours.shape.front() : theirs == ours.shape;
    };
    if (!std::ranges::all_of(ids, has_same_outputs)) return false;
    const TensorId input = input_of(to_.layers[layer].first);
    for (const ParameterId id : ids) {
      const std::vector<int64_t>& theirs = from_.parameters[id].shape;
      const std::vector<int64_t>& ours = to_.parameters[id].shape;
      if (theirs == ours) {
        values_[id] = given_[id];
      } else if (ours.size() > 2) {
        values_[id] = recoloured(given_[id], ours[0], theirs[1], ours[1]);
      } else {
        values_[id] = recoloured(given_[id], ours[0], from_shapes_[input].channels, to_shapes_[input].channels);
      }
    }
    return true;
  }

  void take_boxes(TensorId head, TensorId source) {
    const std::optional<YoloGrid> theirs = box_layout(from_.nodes[head].operation);
    const std::optional<YoloGrid> ours = box_layout(to_.nodes[head].operation);
    if (!theirs || !ours || from_shapes_[input_of(source)] != to_shapes_[input_of(source)]) return;
    for (const ParameterId id : to_.parameters_of_layer(to_.nodes[source].layer)) {
      if (feeds(from_.parameters[id], *theirs) && feeds(to_.parameters[id], *ours))
        copy_box_rows(given_[id], *theirs, values_[id], *ours);
    }
  }

 private:
  TensorId input_of(TensorId node) const { return to_.nodes[node].inputs.front(); }

  const Network &from_, &to_;
  Shapes from_shapes_, to_shapes_;
  const ParameterValues& given_;
  ParameterValues& values_;
};

}  // namespace

Weights starting_weights(const Network& network, uint64_t seed, Backbone backbone) {
  Weights weights = initial_weights(network, seed);
  for (const TensorId head : network.heads()) {
    if (network.get_if<AnchorFreeHead>(head) != nullptr) {
      start_anchor_free(network, head, weights);
      continue;
    }
    const std::optional<TensorId> source = source_of(network, head);
    const std::optional<YoloGrid> boxes = box_layout(network.nodes[head].operation);
    if (!source || (!boxes && backbone == Backbone::random)) continue;
    const auto find = [&](Parameter::Kind kind) { return find_in_layer(network, network.nodes[*source].layer, kind); };
    // Batch norm would undo the gain, and a model file that states its own initialiser is obeyed.
    if (const auto weight = find(Parameter::Kind::weight);
        weight && !find(Parameter::Kind::scale) &&
        network.parameters[*weight].initialiser.kind == Initialiser::Kind::by_fan_in) {
      for (float& value : weights.values[*weight]) value *= head_gain;
    }
    const auto bias = find(Parameter::Kind::bias);
    if (!boxes || !bias || !feeds(network.parameters[*bias], *boxes)) continue;
    for (int box = 0; box < boxes->mask_count; ++box) {
      weights.values[*bias][box * boxes->channels_per_box() + boxes->channel(value_object)] =
          objectness_prior(boxes->coding);
    }
  }
  return weights;
}

int transfer_weights(const Network& from, const Weights& given, int covered, const Network& to, Weights& weights) {
  Transfer transfer(from, given, to, weights);
  int whole = 0;
  for (int layer = 0; layer < covered; ++layer) whole += transfer.take_layer(layer) ? 1 : 0;
  for (const TensorId head : to.heads()) {
    const std::optional<TensorId> source = source_of(to, head);
    if (source && to.nodes[*source].layer < covered) transfer.take_boxes(head, *source);
  }
  return whole;
}

}  // namespace snugnet
