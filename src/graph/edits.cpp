#include "graph/edits.hpp"

#include <algorithm>

#include "base/overloaded.hpp"
#include "graph/shape_inference.hpp"

namespace snugnet {
namespace {

std::optional<Network> if_valid(Network network) {
  if (!has_valid_shapes(network)) return std::nullopt;
  shape_parameters(network);
  return network;
}

bool set_outputs(Operation& operation, int64_t outputs) {
  if (auto* convolution = std::get_if<Convolution>(&operation)) convolution->filters = outputs;
  if (auto* linear = std::get_if<Linear>(&operation)) linear->outputs = outputs;
  return is_one_of<Convolution, Linear>(operation);
}

}  // namespace

Network with_input_size(Network network, Size size) {
  network.input = {network.input.channels, size.height, size.width};
  shape_parameters(network);
  return network;
}

std::optional<Network> with_input_channels(Network network, int64_t channels) {
  network.input.channels = channels;
  return if_valid(std::move(network));
}

std::optional<Network> with_outputs(Network network, TensorId node, int64_t outputs) {
  return set_outputs(network.nodes[node].operation, outputs) ? if_valid(std::move(network)) : std::nullopt;
}

std::optional<Network> with_classes(Network network, int64_t classes) {
  const Overloaded recount = {[&](YoloHead& yolo) { return yolo.classes = classes, yolo.channels(); },
                              [&](RegionHead& region) { return region.classes = classes, region.channels(); },
                              [&](AnchorFreeHead& cells) { return cells.classes = classes; },
                              [&](JointHead& pose) { return pose.joints = classes, 2 * classes; },
                              [&](auto&) { return classes; }};
  const std::vector<TensorId> heads = network.heads();
  for (const TensorId head : heads) {
    const int64_t outputs = std::visit(recount, network.nodes[head].operation);
    const int first = network.get_if<AnchorFreeHead>(head) != nullptr ? pyramid_levels : 0;
    for (int input = first; input < std::ssize(network.nodes[head].inputs); ++input) {
      const std::optional<TensorId> source = source_of(network, head, input);
      if (!source) return std::nullopt;
      set_outputs(network.nodes[*source].operation, outputs);
    }
  }
  std::optional<Network> other = heads.empty() ? std::nullopt : if_valid(std::move(network));
  // A softmax over several pixels has more classes than its source has filters.
  const bool miscounts = other && other->classes() != 0 && other->classes() != classes;
  return miscounts ? std::nullopt : other;
}

Network with_frozen(Network network, const std::function<bool(const Parameter&)>& chosen, int64_t until) {
  for (Parameter& parameter : network.parameters) {
    if (chosen(parameter)) parameter.trains_from = std::max(parameter.trains_from, until);
  }
  for (TensorId node = 0; until == never && node < network.node_count(); ++node) {
    if (const auto mean = network.parameter_of(node, Parameter::Kind::running_mean))
      std::get<BatchNorm>(network.nodes[node].operation).frozen |= chosen(network.parameters[*mean]);
  }
  return network;
}

}  // namespace snugnet
