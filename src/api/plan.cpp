#include <fmt/core.h>

#include <utility>

#include "api/inputs.hpp"
#include "cards/card_costs.hpp"
#include "forecast/comparison.hpp"
#include "formats/built_in/family.hpp"
#include "job/job.hpp"
#include "tasks/task.hpp"

namespace snugnet {
namespace {

Rivals rivals_of(const PlanRequest& request, const Options& options) {
  const DarknetRun darknet = darknet_run_of(request);
  const JobSettings settings = job_settings(warning_once(options));
  Rivals rivals = {settings, ChosenCard(settings), darknet};
  rivals.source = planned_source(request.model, options);
  rivals.model = unless_refused(rivals.refusal, [&] { return parse_model_with_head(rivals.source, settings.warn); });
  return rivals;
}

}  // namespace

PlanResult plan(const std::filesystem::path& model, const Options& options) {
  Model read = planned_model(model, options);
  return Job::for_training(std::move(read), open_device(job_settings(options))).forecast();
}

PlanResult plan_inference(const std::filesystem::path& model, const Options& options) {
  Model read = planned_model(model, options);
  return Job::for_inference(std::move(read), open_device(job_settings(options))).forecast();
}

DarknetResult plan_darknet(const PlanRequest& request, const Options& options) {
  if (!request.framework.empty() && !names_darknet(request.framework)) {
    throw InputError("plan_darknet forecasts Darknet, not Snugnet", "Call plan() for that.");
  }
  return darknet_job(request, options).describe();
}

Comparison compare(const PlanRequest& request, const Options& options) {
  return compare_memory(rivals_of(request, options));
}

Profile profile(const PlanRequest& request, const Options& options) {
  return profile_memory(rivals_of(request, options));
}

std::vector<CardInfo> cards() {
  std::vector<CardInfo> infos;
  for (const Card& card : card_catalogue()) {
    infos.push_back({card.name, fmt::format("{}.{}", card.capability / 10, card.capability % 10), card.usable_bytes,
                     card.measured, is_supported(card)});
  }
  return infos;
}

std::vector<ModelInfo> models(const Options& options) {
  std::vector<ModelInfo> infos;
  for (const std::string& name : built_in::model_names()) {
    const Model model =
        parse_model({name, built_in::description_of(name).value_or(""), file_overrides(options)}, options.warn);
    infos.push_back({name, model.recipe.pretraining.value_or(Pretraining{}).repository, operation_count(model.network),
                     Job::for_training(model, open_device(job_settings(options))).forecast()});
    infos.back().plan.tensors.clear();
  }
  return infos;
}

std::string answers_of(const Path& model, const Options& options) {
  return std::string(tasks::task_of(read_model(model, options).network).traits.outputs);
}

}  // namespace snugnet
