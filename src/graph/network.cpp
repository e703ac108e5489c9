#include "graph/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/overloaded.hpp"
#include "graph/shape_inference.hpp"

namespace snugnet {

std::span<const TensorId> Node::reads() const {
  return std::span(inputs).first(is_one_of<Subsample>(operation) ? 1 : inputs.size());
}

ChannelLines InputScaling::lines() const {
  ensure(std::max(mean.size(), deviation.size()) <= ChannelLines::count, "at most four channels are scaled apart");
  ChannelLines all;
  for (size_t channel = 0; channel < ChannelLines::count; ++channel) {
    const auto own = [&](const std::vector<double>& values) { return values[std::min(channel, values.size() - 1)]; };
    all.lines[channel] = {static_cast<float>(1 / own(deviation)), static_cast<float>(-own(mean) / own(deviation))};
  }
  return all;
}

std::string Network::describe(int layer) const { return fmt::format("layer {} ({})", layer, layers[layer].kind); }

std::optional<ParameterId> Network::parameter_of(TensorId node, Parameter::Kind kind) const {
  for (const ParameterId id : nodes[node].parameters) {
    if (parameters[id].kind == kind) return id;
  }
  return std::nullopt;
}

std::vector<ParameterId> Network::parameters_of_layer(int layer) const {
  const auto first_of = [&](int own) {
    return static_cast<ParameterId>(std::ranges::lower_bound(parameters, own, {}, &Parameter::layer) -
                                    parameters.begin());
  };
  std::vector<ParameterId> ids(first_of(layer + 1) - first_of(layer));
  std::iota(ids.begin(), ids.end(), first_of(layer));
  return ids;
}

std::vector<int64_t> Network::phases() const {
  std::set<int64_t> starts = {1};
  for (const Parameter& parameter : parameters) starts.insert(parameter.trains_from);
  starts.erase(never);
  return {starts.begin(), starts.end()};
}

std::vector<TensorId> Network::heads() const {
  std::vector<TensorId> found;
  for (TensorId node = 0; node < node_count(); ++node) {
    if (is_head(nodes[node].operation)) found.push_back(node);
  }
  return found;
}

int64_t Network::classes_of(TensorId head) const {
  return std::visit(Overloaded{[](const YoloHead& yolo) { return yolo.classes; },
                               [](const RegionHead& region) { return region.classes; },
                               [](const AnchorFreeHead& cells) { return cells.classes; },
                               [&](const ClassHead&) { return values_in(infer_shapes(*this)[head]); },
                               [](const auto&) { return int64_t{0}; }},
                    nodes[head].operation);
}

PerTensor<std::optional<TensorId>> sole_readers(const Network& network) {
  PerTensor<int> reads(network);
  PerTensor<std::optional<TensorId>> readers(network);
  for (TensorId node = 0; node < network.node_count(); ++node) {
    for (const TensorId input : network.nodes[node].reads())
      readers[input] = ++reads[input] == 1 ? std::optional(node) : std::nullopt;
  }
  return readers;
}

std::optional<TensorId> source_of(const Network& network, TensorId head, int input) {
  for (TensorId source = network.nodes[head].inputs[input]; source != network_input;
       source = network.nodes[source].inputs.front()) {
    if (is_one_of<Convolution, Linear>(network.nodes[source].operation)) return source;
  }
  return std::nullopt;
}

bool uses_batch_norm(const Network& network) {
  return std::ranges::any_of(network.nodes, is_one_of<BatchNorm>, &Node::operation);
}

int64_t parameter_count(const Network& network) {
  int64_t total = 0;
  for (const Parameter& parameter : network.parameters) {
    if (!parameter.is_statistic()) total = checked_product({total + parameter.elements()});
  }
  return total;
}

int64_t operation_count(const Network& network) {
  const Shapes shapes = infer_shapes(network);
  int64_t total = 0;
  for (TensorId node = 0; node < network.node_count(); ++node) {
    const Node& own = network.nodes[node];
    if (!is_one_of<Convolution, Linear>(own.operation)) continue;
    const auto* convolution = network.get_if<Convolution>(node);
    const Shape& walked = shapes[convolution != nullptr && convolution->transposed ? own.inputs.front() : node];
    total += checked_product({2, network.parameters[own.parameters.front()].elements(), walked.height, walked.width});
  }
  return total;
}

}  // namespace snugnet
