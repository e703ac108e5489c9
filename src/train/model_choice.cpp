#include "train/model_choice.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "data/folders.hpp"
#include "data/written_path.hpp"
#include "formats/built_in/description.hpp"
#include "formats/built_in/family.hpp"
#include "formats/weights_file.hpp"
#include "tasks/data_lists.hpp"
#include "tasks/task.hpp"
#include "train/built_in_settings.hpp"
#include "train/data_settings.hpp"
#include "train/run_folder.hpp"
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

/// Folders of classes may hold boxes too, so a classifier that is asked for by name may have them.
void check_kind(const TrainRequest& request, const ModelSource& source, const tasks::DataKind& kind) {
  if (kind.model == "detector" && request.model.empty() && kind_of_model(source) == "classifier") {
    throw InputError(
        {request.data.string()}, fmt::format("these images have boxes, and {} finds none", source.name),
        fmt::format("Leave out WEIGHTS for a detector. If the folders are classes, name {} before WEIGHTS.",
                    source.name));
  }
  if (kind.model != "classifier" || !is_folder(request.data) || kind_of_model(source) != "detector") return;
  throw InputError({request.data.string()},
                   fmt::format("these images have classes but no boxes, and {} finds boxes", source.name),
                   "Leave out MODEL and WEIGHTS for a classifier, or give the folder that holds the labels too.");
}

Path checkpoint_folder_of(const TrainRequest& request) {
  if (request.out) return *request.out;
  if (is_layout(request.data)) return usual_backup;
  return read_data_file(request.data, 0, Warn([](const std::string&) {})).backup;
}

/// The built-in model whose run --resume would go on with, the smallest first. Empty if there is none.
std::string resumed_model(const TrainRequest& request, std::string_view kind) {
  if (!request.resume) return "";
  const Path folder = checkpoint_folder_of(request);
  for (const std::string& name : built_in::model_names()) {
    const bool is_meant =
        request.weights ? request.weights->filename().string().starts_with(name) : name.starts_with(kind);
    if (is_meant && exists(RunFolder(folder, name, std::nullopt).weights("last"))) return name;
  }
  return "";
}

/// Where MODEL is a size alone, or left out.
std::string model_of_kind(const TrainRequest& request, std::string_view kind) {
  if (!request.model.empty()) return fmt::format("{}-{}", kind, request.model.string());
  const std::string resumed = resumed_model(request, kind);
  return resumed.empty() ? fmt::format("{}-{}", kind, built_in::usual_size) : resumed;
}

}  // namespace

TrainRequest with_weights_in_place(TrainRequest request) {
  if (!request.weights && !request.model.empty() && is_weights_file(request.model))
    request.weights = std::exchange(request.model, {});
  return request;
}

ModelSource choose_model(const TrainRequest& request, std::vector<Override> overrides) {
  ModelSource source = {request.model.string(), "", std::move(overrides)};
  const std::optional<ModelSource> trained = built_in_model_of(request.weights);
  std::optional<tasks::DataKind> kind;
  // WEIGHTS in the run's own folder have moved aside by the time it is resumed.
  if (source.name.empty() && request.weights && !trained) source.name = resumed_model(request, "");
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
      source.name = model_of_kind(request, kind->model);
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

ModelSource model_for_data(const Path& data, const Path& given, std::vector<Override> overrides, int ranks,
                           const Audit& audit) {
  const Warn quiet = [](const std::string&) {};
  ModelSource source = choose_model({.data = data, .model = given}, std::move(overrides));
  const Model model = parse_model(source, quiet);
  const auto sets = tasks::task_of(model.network).read_data(data, model, {.training = true}, audit);
  follow_classes(source, model, *sets, sets_classes(source), quiet);
  make_room_for_targets(source, model, *sets, quiet);
  if (source.is_built_in()) suit_data(source, model, *sets, ranks);
  return source;
}

}  // namespace snugnet
