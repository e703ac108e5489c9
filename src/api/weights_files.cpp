#include "api/weights_files.hpp"

#include <fmt/core.h>

#include "api/inputs.hpp"
#include "formats/darknet_weights.hpp"
#include "formats/model_file.hpp"

namespace snugnet {
namespace {

/// What a head counts, as --set spells it, and how many of them this one has.
std::pair<std::string_view, int64_t> count_of(const Network& network) {
  if (!network.heads().empty() && network.task() == Task::pose) return {"joints", network.head<JointHead>().joints};
  return {"classes", network.classes()};
}

/// The network that the file is whole for, if that is this one with another count.
std::optional<Network> network_of(const Path& file, const Network& network) {
  const std::optional<int64_t> count = classes_in_darknet_weights(file, network);
  return count && *count != count_of(network).second ? with_classes(network, *count) : std::nullopt;
}

InputError for_another_count(const InputError& misfit, const Network& own, const Network& other,
                             std::string_view mend) {
  const std::string_view message = misfit.what();
  const auto [what, count] = count_of(other);
  return InputError(message.substr(0, message.find('\n')),
                    fmt::format("They would fit it with {0} {1} in place of its {2}. {3}--set {1}={0} makes it so.",
                                count, what, count_of(own).second, mend));
}

/// Whether a layer from `first` up to `end` has weights.
bool has_weights(const Weights& weights, int first, int end) {
  return std::any_of(weights.layers.begin() + first, weights.layers.begin() + end,
                     [](const LayerWeights& layer) { return !layer.bias.empty(); });
}

}  // namespace

Weights read_whole_weights(const Path& file, const Network& network) {
  Weights weights = initial_weights(network, 0);
  int loaded = 0;
  try {
    loaded = read_darknet_weights(file, network, weights);
  } catch (const InputError& misfit) {
    if (const std::optional<Network> other = network_of(file, network))
      throw for_another_count(misfit, network, *other, "");
    throw;
  }
  if (!has_weights(weights, loaded, network.layer_count())) return weights;
  throw InputError({file.string()},
                   fmt::format("these weights cover only {} of the model's {} layers", loaded, network.layer_count()),
                   "Partial weights are a start for training. Give the file that training wrote.");
}

int read_starting_weights(const Path& file, const Network& network, bool fine_tune, Weights& weights) {
  std::optional<Network> other;
  try {
    return read_darknet_weights(file, network, weights);
  } catch (const InputError& misfit) {
    other = network_of(file, network);
    if (!other) throw;
    if (!fine_tune)
      throw for_another_count(misfit, network, *other, "Add --fine-tune to load every layer that matches. Or ");
  }
  Weights given = read_whole_weights(file, *other);
  int loaded = 0;
  for (size_t layer = 0; layer < weights.layers.size(); ++layer) {
    if (given.layers[layer].kernel.size() != weights.layers[layer].kernel.size() ||
        given.layers[layer].bias.size() != weights.layers[layer].bias.size()) {
      continue;
    }
    weights.layers[layer] = std::move(given.layers[layer]);
    ++loaded;
  }
  return loaded;
}

void write_partial(const PartialRequest& request, const Options& options) {
  check_is_another_file(request.out, request.weights, "OUT");
  check_is_another_file(request.out, request.model, "OUT");
  const Network network = read_model_file(request.model, file_overrides(options), options.warn).network;
  Weights weights = initial_weights(network, 0);
  const int loaded = read_darknet_weights(request.weights, network, weights);
  // Darknet counts a last [cost] as a layer, and takes any larger number for all.
  const auto layers = static_cast<int>(std::min<int64_t>(request.layers, network.layer_count()));
  if (layers > loaded && has_weights(weights, loaded, layers)) {
    throw InputError({request.weights.string()}, fmt::format("these weights cover only {} layers", loaded),
                     "Ask for no more than that, or give whole weights.");
  }
  write_partial_darknet_weights(request.out, network, weights, layers);
}

}  // namespace snugnet
