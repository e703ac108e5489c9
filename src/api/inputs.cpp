#include "api/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <set>

#include "base/text.hpp"
#include "tasks/task.hpp"
#include "train/data_settings.hpp"
#include "train/model_choice.hpp"

namespace snugnet {
namespace {

bool is_auto(const std::pair<std::string, std::string>& setting, std::string_view key) {
  return lower_case(trim(setting.first)) == key && lower_case(trim(setting.second)) == "auto";
}

bool is_auto_anchors(const std::pair<std::string, std::string>& setting) { return is_auto(setting, "anchors"); }

void warn_of_other_names(std::span<const std::string> trained, const DataSets& data, const Warn& warn) {
  const std::optional<RenamedLabel> label = data.first_renamed(trained);
  if (!label) return;
  warn(located({data.file().path.string()}, fmt::format("class {} is {} here, but the weights learnt it as {}",
                                                        label->index, excerpt(label->is), excerpt(label->was))));
}

}  // namespace

JobSettings job_settings(const Options& options) {
  return {.device = options.device,
          .card = options.card,
          .gpus = options.gpus,
          .precision = options.precision,
          .deterministic = options.deterministic,
          .memory = options.memory,
          .host_memory = options.host_memory,
          .auto_subdivisions = std::ranges::any_of(options.overrides, is_auto_subdivisions),
          .warn = options.warn};
}

RunSettings run_settings(const Options& options) {
  return {job_settings(options), file_overrides(options), options.seed, options.note,
          std::ranges::any_of(options.overrides, is_auto_anchors)};
}

bool is_auto_subdivisions(const std::pair<std::string, std::string>& setting) {
  return is_auto(setting, "subdivisions");
}

std::vector<Override> file_overrides(const Options& options) {
  std::vector<Override> overrides;
  for (const auto& setting : options.overrides) {
    if (!is_auto_subdivisions(setting) && !is_auto_anchors(setting))
      overrides.push_back({setting.first, setting.second});
  }
  return overrides;
}

ModelSource read_model_source(const Path& file, const Options& options) {
  if ((file.string().starts_with("timm:") || file.string().starts_with("torchvision:")) && !exists(file)) {
    throw InputError({file.string()}, "of the commands, only `snugnet plan` as pip installs it takes a PyTorch model",
                     "To train one, see docs/pytorch.md.");
  }
  return {file.string(), read_model_text(file), file_overrides(options)};
}

ModelSource planned_source(const Path& given, const Options& options) {
  if (!options.planned_data && !tasks::is_data_set(given)) return read_model_source(given, options);
  const int ranks = job_settings(options).auto_subdivisions ? 1 : std::max(static_cast<int>(options.gpus.size()), 1);
  ModelSource source = model_for_data(options.planned_data.value_or(given), options.planned_data ? given : Path(),
                                      file_overrides(options), ranks, audit_for(options));
  options.note(fmt::format("taking {} as `train` would for this data", source.name));
  return source;
}

TrainedModel read_trained_model(const Path& file, const Path& weights, const Options& options) {
  TrainedModel trained = file.empty() ? as_stored(weights, file_overrides(options), options.warn)
                                      : as_trained(read_model_source(model_of_weights(file, weights), options), weights,
                                                   options.warn, options.note);
  if (std::ranges::any_of(options.overrides, is_auto_anchors) && find_override(trained.source, "anchors") == nullptr) {
    throw InputError({weights.string()},
                     "--set anchors=auto is for training, and no anchors are stored with these weights",
                     "Give the numbers that the run printed, or leave it out for the model file's.");
  }
  return trained;
}

ScoredInputs read_scored_inputs(const EvalRequest& request, const Options& options, const Audit& audit) {
  TrainedModel trained = read_trained_model(request.model, request.weights, options);
  Model model = parse_model_with_head(trained.source, options.warn);
  const DataWanted wanted = {.allow_missing_labels = request.allow_missing_labels,
                             .trained_names = trained.names,
                             .trained = trained.data,
                             .least_classes = model.network.classes(),
                             .ignore_orientation = request.ignore_orientation};
  auto data = tasks::task_of(model.network).read_data(request.data, model, wanted, audit);
  const bool is_fixed = sets_classes(trained.source) || !trained.data.image_marks.empty();
  if (follow_classes(trained.source, model, *data, is_fixed, options.note))
    model = parse_model(trained.source, [](const std::string&) {});
  warn_of_other_names(trained.names, *data, options.warn);
  if (request.ignore_orientation) data->ignore_orientation();
  return {std::move(model), std::move(data)};
}

Model parse_model_with_head(const ModelSource& source, const Warn& warn) {
  Model model = parse_model(source, warn);
  tasks::require_head(model.network, source.name);
  return model;
}

Model read_model(const Path& file, const Options& options) {
  return parse_model_with_head(read_model_source(file, options), options.warn);
}

Model planned_model(const Path& given, const Options& options) {
  return parse_model_with_head(planned_source(given, options), options.warn);
}

DarknetRun darknet_run_of(const PlanRequest& request) {
  return darknet_run_named(request.framework, request.build, request.inference, request.map);
}

DarknetJob darknet_job(const PlanRequest& request, const Options& options) {
  const JobSettings settings = job_settings(options);
  const ChosenCard card(settings);
  const DarknetRun run = darknet_run_of(request);
  return {planned_source(request.model, options), run, card, settings};
}

Audit audit_for(const Options& options) {
  Audit audit = options.warn;
  audit.note = options.note;
  return audit;
}

Options warning_once(Options options) {
  options.warn = [warn = options.warn, given = std::make_shared<std::set<std::string>>()](const std::string& warning) {
    if (given->insert(warning).second) warn(warning);
  };
  return options;
}

}  // namespace snugnet
