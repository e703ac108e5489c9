#include "graph/network.hpp"

#include <fmt/core.h>

#include <optional>

#include "base/overloaded.hpp"

namespace snugnet {
namespace {

Shape output_shape(const Network& network, int index, const Shapes& shapes) {
  const Layer& layer = network.layers[index];
  std::vector<Shape> inputs;
  for (const TensorId input : layer.inputs) {
    ensure(input >= network_input && input < index, "a layer reads only earlier layers");
    if (input != network_input && task_of(network.layers[input].operation)) {
      throw InputError(fmt::format("it reads {}, which ends a branch", network.describe(input)),
                       "Put a route to an earlier layer after each head but the last.");
    }
    inputs.push_back(shapes[input]);
  }
  return std::visit([&](const auto& operation) { return operation.output_shape(inputs); }, layer.operation);
}

struct Misfit {
  int layer;
  std::string reason;
};

std::variant<Shapes, Misfit> try_shapes(const Network& network, Size input) {
  Shapes shapes(network);
  shapes[network_input] = {network.input.channels, input.height, input.width};
  for (int index = 0; index < network.layer_count(); ++index) {
    try {
      shapes[index] = output_shape(network, index, shapes);
    } catch (const InputError& error) {
      return Misfit{index, error.what()};
    }
  }
  return shapes;
}

/// The nearest side that works as a square, from `side` on in `direction`. Heights and widths never meet in a shape
/// rule, so the two sides can be searched apart.
std::optional<int64_t> working_side(const std::function<bool(Size)>& works, int64_t side, int direction) {
  constexpr int farthest = 256;
  for (int tried = 0; tried <= farthest && side > 0; ++tried, side += direction) {
    if (works({side, side})) return side;
  }
  return std::nullopt;
}

}  // namespace

std::string offer_nearest_sizes(Size input, const std::function<bool(Size)>& works) {
  std::string offers;
  for (const int direction : {-1, 1}) {
    const auto width = working_side(works, input.width, direction);
    const auto height = width ? working_side(works, input.height, direction) : std::nullopt;
    if (height) offers += fmt::format("{}width={} height={}", offers.empty() ? "" : ", or ", *width, *height);
  }
  return offers.empty() ? "" : fmt::format("The nearest input sizes that work: {}.", offers);
}

std::string Network::describe(int layer) const {
  return fmt::format("layer {} ({})", layer,
                     std::visit([](const auto& kind) { return kind.name; }, layers[layer].operation));
}

std::vector<int> Network::heads() const {
  std::vector<int> found;
  for (int index = 0; index < layer_count(); ++index) {
    if (task_of(layers[index].operation)) found.push_back(index);
  }
  return found;
}

int64_t Network::classes_of(int head) const {
  return std::visit(Overloaded{[](const YoloHead& yolo) { return yolo.classes; },
                               [](const RegionHead& region) { return region.classes; },
                               [&](const ClassHead&) { return values_in(infer_shapes(*this)[head]); },
                               [](const auto&) { return int64_t{0}; }},
                    layers[head].operation);
}

std::optional<int> output_layer_of(const Network& network, int head) {
  for (TensorId source = head; (source = network.layers[source].inputs.front()) != network_input;) {
    const Operation& operation = network.layers[source].operation;
    if (std::holds_alternative<Convolution>(operation) || std::holds_alternative<Connected>(operation)) return source;
  }
  return std::nullopt;
}

int64_t* outputs_of(Operation& operation) {
  if (auto* convolution = std::get_if<Convolution>(&operation)) return &convolution->filters;
  auto* connected = std::get_if<Connected>(&operation);
  return connected != nullptr ? &connected->outputs : nullptr;
}

bool has_valid_shapes(const Network& network) {
  return std::holds_alternative<Shapes>(try_shapes(network, network.input.size()));
}

std::optional<Network> with_classes(Network network, int64_t classes) {
  for (const int index : network.heads()) {
    const Overloaded recount = {[&](YoloHead& yolo) { return yolo.classes = classes, yolo.channels(); },
                                [&](RegionHead& region) { return region.classes = classes, region.channels(); },
                                [&](JointHead& pose) { return pose.joints = classes, 2 * classes; },
                                [&](auto&) { return classes; }};
    const int64_t channels = std::visit(recount, network.layers[index].operation);
    const std::optional<int> source = output_layer_of(network, index);
    if (!source) return std::nullopt;
    *outputs_of(network.layers[*source].operation) = channels;
  }
  if (network.heads().empty() || !has_valid_shapes(network)) return std::nullopt;
  return network.task() == Task::pose || network.classes() == classes ? std::optional(network) : std::nullopt;
}

Shapes infer_shapes(const Network& network, Size input) {
  auto result = try_shapes(network, input);
  if (const auto* misfit = std::get_if<Misfit>(&result)) {
    const auto works = [&](Size size) { return std::holds_alternative<Shapes>(try_shapes(network, size)); };
    throw InputError(network.layers[misfit->layer].origin,
                     fmt::format("{}: {}", network.describe(misfit->layer), misfit->reason),
                     offer_nearest_sizes(input, works));
  }
  return std::get<Shapes>(std::move(result));
}

}  // namespace snugnet
