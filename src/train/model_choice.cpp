#include "train/model_choice.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "data/folders.hpp"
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
tasks::DataKind apparent_kind(const Path& data) {
  try {
    return tasks::kind_of_data(data);
  } catch (const InputError&) {
    return {};
  }
}

bool is_size_alone(const Path& model) { return built_in::is_size(model.native()) && !is_file(model); }

std::string kind_of_model(const ModelSource& built_in) { return std::string(sections_of(built_in).front().name()); }

/// Folders of classes may hold boxes too, but a detector can do nothing without them.
void check_kind(const TrainRequest& request, const ModelSource& source, const tasks::DataKind& kind) {
  if (kind.model != "classifier" || !is_folder(request.data) || kind_of_model(source) != "detector") return;
  throw InputError({request.data.string()},
                   fmt::format("these images have classes but no boxes, and {} finds boxes", source.name),
                   "Leave out MODEL and WEIGHTS for a classifier, or give the folder that holds the labels too.");
}

}  // namespace

ModelSource choose_model(const TrainRequest& request, std::vector<Override> overrides) {
  ModelSource source = {request.model.string(), "", std::move(overrides)};
  const std::optional<ModelSource> trained = built_in_model_of(request.weights);
  std::optional<tasks::DataKind> kind;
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
    if (source.name.empty() || is_size_alone(source.name)) {
      kind = tasks::kind_of_data(request.data);
      source.name = fmt::format("{}-{}", kind->model, source.name.empty() ? built_in::usual_size : source.name);
    }
    source.text = read_model_text(source.name);
  }
  check_start(request, source);
  if (!source.is_built_in()) return source;

  if (!kind) kind = apparent_kind(request.data);
  check_kind(request, source, *kind);
  if (kind->classes > 0) settle(source, "classes", std::to_string(kind->classes));
  if (request.from_scratch) source.overrides.push_back({"pretrained", "0"});
  if (trained)
    keep_settings(source, *trained, [](const std::string& key) { return is_among(key, built_in::graph_keys); });
  return source;
}

Path model_of_weights(const Path& given, const Path& weights) {
  const std::optional<ModelSource> trained = is_size_alone(given) ? built_in_model_of(weights) : std::nullopt;
  return trained ? Path(fmt::format("{}-{}", kind_of_model(*trained), given.string())) : given;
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
