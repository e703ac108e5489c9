#include "train/trained_model.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/model_changes.hpp"
#include "formats/safetensors/weights.hpp"
#include "train/saved_states.hpp"

namespace snugnet {

std::optional<RunRecord> stored_record(const Path& weights, const Warn& warn) {
  if (is_safetensors(weights)) return safetensors_run_record(weights, warn);
  for (const Path& state : states_of(weights)) {
    try {
      if (std::optional<RunRecord> record = read_run_record(state)) return record;
    } catch (const InputError& fault) {
      warn(fmt::format("{}; going on with the model file alone", split_lines(fault.what()).front()));
    }
  }
  return std::nullopt;
}

std::optional<RunRecord> readable_record(const Path& weights) {
  try {
    return stored_record(weights, [](const std::string&) {});
  } catch (const InputError&) {
    return std::nullopt;
  }
}

TrainedModel as_trained(ModelSource source, const Path& weights, const Warn& warn, const Warn& note) {
  std::optional<RunRecord> record = stored_record(weights, warn);
  if (!record && source.is_built_in() && find_override(source, "width") == nullptr && exists(weights)) {
    warn(located({weights.string()},
                 "no .state file says at what size these weights were trained, so they run at the "
                 "usual one; copy it from the run's folder, or set width and height"));
  }
  if (!record) return {source};
  const std::vector<Override> kept = overrides_to_keep(record->model, source);
  source.overrides.insert(source.overrides.begin(), kept.begin(), kept.end());
  if (!kept.empty()) {
    std::string settings;
    for (const auto& [key, value] : kept) settings += fmt::format("{}={} ", key, value);
    note(fmt::format("using {}as in the run that trained {}; --set overrides that", settings, weights.string()));
  }
  if (const std::optional<std::string> difference = graph_difference(record->model, source)) {
    warn(located({weights.string()}, fmt::format("these weights were trained as {}, and this model differs: {}",
                                                 record->model.name, *difference)));
  }
  return {std::move(source), std::move(record->names), {std::move(record->image_marks), record->held_out}};
}

TrainedModel as_stored(const Path& weights, std::span<const Override> overrides, const Warn& warn) {
  if (!exists(weights)) throw InputError({weights.string()}, "there is no such file of weights", "Check the path.");
  std::optional<RunRecord> record = stored_record(weights, warn);
  if (!record) {
    throw InputError({weights.string()}, "no model is stored with these weights",
                     fmt::format("Copy {} from the run's folder to theirs, or name the model's .cfg file before them.",
                                 state_beside(weights).filename().string()));
  }
  ModelSource& source = record->model;
  source.name = weights.parent_path() / source.name;
  source.overrides.insert(source.overrides.end(), overrides.begin(), overrides.end());
  return {std::move(source), std::move(record->names), {std::move(record->image_marks), record->held_out}};
}

}  // namespace snugnet
