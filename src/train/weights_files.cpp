#include "train/weights_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/output.hpp"
#include "base/text.hpp"
#include "formats/darknet/weights.hpp"
#include "formats/darknet/weights_origin.hpp"
#include "formats/safetensors/weights.hpp"
#include "formats/weights_file.hpp"
#include "graph/starting_weights.hpp"
#include "tasks/task.hpp"

namespace snugnet {
namespace {

/// What a head counts, as --set spells it, and how many of them this one has.
std::pair<std::string_view, int64_t> count_of(const Network& network) {
  if (network.heads().empty()) return {"classes", 0};
  const tasks::Task& task = tasks::task_of(network);
  return {task.traits.count_key, task.label_count(network)};
}

InputError for_a_variant(const InputError& misfit, const Network& own, const Network& other, std::string_view mend) {
  std::vector<std::string> differences;
  std::string settings;
  const auto compare = [&](std::string_view key, int64_t theirs, int64_t ours) {
    if (theirs == ours) return;
    differences.push_back(fmt::format("{} {} in place of its {}", theirs, key, ours));
    settings += fmt::format("--set {}={} ", key, theirs);
  };
  compare(count_of(own).first, count_of(other).second, count_of(own).second);
  compare("channels", other.input.channels, own.input.channels);
  const bool at_the_start = other.input.channels != own.input.channels;
  return InputError(split_lines(misfit.what()).front(),
                    fmt::format("They would fit it with {}{}. {}{}makes it so.", fmt::join(differences, " and "),
                                at_the_start ? ", so they part at layer 0" : "", mend, settings));
}

/// Whether a layer from `first` up to `end` has weights.
bool has_weights(const Network& network, int first, int end) {
  return std::ranges::any_of(network.parameters,
                             [&](const Parameter& own) { return own.layer >= first && own.layer < end; });
}

std::string partial_command(const Path& file, const ModelSource& source, int layers) {
  Path out = fmt::format("{}.conv.{}", Path(source.name).stem().string(), layers);
  while (exists(out)) out += ".new";
  std::string command = fmt::format("snugnet partial {} {} {} {}", shell_word(source.name), shell_word(file.string()),
                                    shell_word(out.string()), layers);
  for (const auto& [key, value] : source.overrides) command += " --set " + shell_word(fmt::format("{}={}", key, value));
  return command;
}

/// Says where the file and the model part, and how to keep the layers before that.
InputError with_parting(const InputError& misfit, const Path& file, const ModelSource& source, const Network& network) {
  const std::optional<Parting> parting = is_safetensors(file) ? std::nullopt : find_parting(file, network);
  if (!parting) return misfit;
  const auto [layer, filters] = *parting;
  const std::string place =
      fmt::format("If they are whole, they part from this model at {}, {}{}.", network.describe(layer),
                  network.layers[layer].origin.text(),
                  filters ? fmt::format(", where they have {} filters", *filters) : ", or just after");
  return InputError(misfit.what(), has_weights(network, 0, layer)
                                       ? fmt::format("{}\n  `{}` keeps the layers before, as weights to start from.",
                                                     place, partial_command(file, source, layer))
                                       : place + " No layer comes before it, so leave the weights out.");
}

/// The file may be for a model that parts from this one, if only after these layers.
int read_first_layers(const Path& file, const Network& network, int layers, Weights& weights) {
  if (is_safetensors(file)) return read_safetensors_weights(file, network, weights, layers);
  try {
    return read_darknet_weights(file, network, weights);
  } catch (const InputError&) {
    const std::optional<Parting> parting = find_parting(file, network);
    if (!parting || layers > parting->layer) throw;
    return read_darknet_weights(file, network, weights, layers);
  }
}

}  // namespace

Weights read_whole_weights(const Path& file, const Network& network) {
  Weights weights = initial_weights(network, 0);
  int loaded = 0;
  try {
    loaded = read_weights(file, network, weights);
  } catch (const InputError& misfit) {
    if (const std::optional<Network> other = variant_for(file, network))
      throw for_a_variant(misfit, network, *other, "");
    throw;
  }
  if (!has_weights(network, loaded, network.layer_count())) return weights;
  throw InputError({file.string()},
                   fmt::format("these weights cover only {} of the model's {} layers", loaded, network.layer_count()),
                   "Partial weights are a start for training. Give the file that training wrote.");
}

int read_starting_weights(const Path& file, const ModelSource& source, const Network& network, bool fine_tune,
                          Weights& weights) {
  try {
    return read_weights(file, network, weights);
  } catch (const InputError& misfit) {
    const std::optional<Network> other = variant_for(file, network);
    if (!other) throw with_parting(misfit, file, source, network);
    if (!fine_tune)
      throw for_a_variant(misfit, network, *other, "Add --fine-tune to load every layer that matches. Or ");
    Weights given = {ParameterValues(other->parameters.size())};
    const int covered = read_weights(file, *other, given);
    return transfer_weights(*other, given, covered, network, weights);
  }
}

void write_first_layers(const Path& file, const Network& network, int64_t count, const Path& out) {
  // Darknet counts a last [cost] as a layer, and takes any larger number for all.
  const auto layers = static_cast<int>(std::min<int64_t>(count, network.layer_count()));
  Weights weights = initial_weights(network, 0);
  const int loaded = read_first_layers(file, network, layers, weights);
  if (layers > loaded && has_weights(network, loaded, layers)) {
    throw InputError({file.string()}, fmt::format("these weights cover only {} layers", loaded),
                     "Ask for no more than that, or give whole weights.");
  }
  ensure_writable_file(out);
  if (is_safetensors(out)) return write_safetensors_weights(out, network, weights, {}, layers);
  write_partial_darknet_weights(out, network, weights, layers);
}

}  // namespace snugnet
