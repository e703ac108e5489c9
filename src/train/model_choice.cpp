#include "train/model_choice.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "data/written_path.hpp"
#include "formats/built_in/description.hpp"
#include "formats/built_in/family.hpp"
#include "tasks/task.hpp"
#include "train/built_in_settings.hpp"
#include "train/data_settings.hpp"
#include "train/trained_model.hpp"

namespace snugnet {
namespace {

std::optional<ModelSource> built_in_model_of(const std::optional<Path>& weights) {
  const std::optional<RunRecord> record = weights ? readable_record(*weights) : std::nullopt;
  return record && record->model.is_built_in() ? std::optional(record->model) : std::nullopt;
}

void check_start(const TrainRequest& request, const ModelSource& source) {
  if (request.weights.has_value() + request.pretrained.has_value() + request.from_scratch > 1)
    throw InputError("WEIGHTS, --pretrained and --from-scratch each say what to start from", "Give only one of them.");
  if (request.pretrained && !source.is_built_in()) {
    throw InputError({source.name}, "--pretrained is for the built-in models",
                     "Give this model's starting weights after it, as WEIGHTS.");
  }
}

/// A model that was asked for by its whole name takes any data that its task can read.
int64_t stated_classes(const Path& data) {
  try {
    return tasks::kind_of_data(data).classes;
  } catch (const InputError&) {
    return 0;
  }
}

}  // namespace

ModelSource choose_model(const TrainRequest& request, std::vector<Override> overrides) {
  ModelSource source = {request.model.string(), "", std::move(overrides)};
  const std::optional<ModelSource> trained = built_in_model_of(request.weights);
  std::optional<int64_t> classes;
  if (source.name.empty() && request.weights) {
    if (!trained) {
      throw InputError({request.weights->string()},
                       exists(*request.weights) ? "no built-in model is stored with these weights"
                                                : "there is no such file of weights",
                       "Name their MODEL before them. For a backbone of timm's, use --pretrained.");
    }
    source.name = trained->name;
    source.text = trained->text;
  } else {
    if (source.name.empty() || (built_in::is_size(source.name) && !is_file(source.name))) {
      const tasks::DataKind kind = tasks::kind_of_data(request.data);
      source.name = fmt::format("{}-{}", kind.model, source.name.empty() ? built_in::usual_size : source.name);
      classes = kind.classes;
    }
    source.text = read_model_text(source.name);
  }
  check_start(request, source);
  if (!source.is_built_in()) return source;

  if (!classes) classes = stated_classes(request.data);
  if (*classes > 0) settle(source, "classes", std::to_string(*classes));
  if (request.from_scratch) source.overrides.push_back({"pretrained", "0"});
  if (trained)
    keep_settings(source, *trained, [](const std::string& key) { return is_among(key, built_in::graph_keys); });
  return source;
}

ModelSource model_for_data(const Path& data, std::vector<Override> overrides, int ranks, const Audit& audit) {
  const Warn quiet = [](const std::string&) {};
  ModelSource source = choose_model({.data = data}, std::move(overrides));
  const Model model = parse_model(source, quiet);
  const auto sets = tasks::task_of(model.network).read_data(data, model, {.training = true}, audit);
  follow_classes(source, model, *sets, sets_classes(source), quiet);
  make_room_for_targets(source, model, *sets, quiet);
  suit_data(source, model, *sets, ranks);
  return source;
}

}  // namespace snugnet
