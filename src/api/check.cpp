#include <algorithm>

#include "api/inputs.hpp"
#include "tasks/task.hpp"
#include "train/model_choice.hpp"
#include "train/preflight.hpp"

namespace snugnet {
namespace {

SetSummary summary_of(std::string name, const ImageSet& set, const TargetCounts& targets, const ImageSurvey& survey) {
  return {.name = std::move(name),
          .images = set.size(),
          .counts = targets.counts,
          .background_images = targets.background_images,
          .most_boxes = targets.most_boxes,
          .smallest = {survey.smallest.width, survey.smallest.height},
          .largest = {survey.largest.width, survey.largest.height},
          .turned_images = survey.turned};
}

void summarise(const Preflight& checked, CheckResult& result) {
  const DataSets& data = *checked.data;
  const tasks::Traits& traits = data.task().traits;
  result.answers = traits.outputs;
  result.targets = traits.targets;
  result.counts_boxes = traits.has_boxes;
  if (traits.has_classes) result.names = data.file().names;
  if (const ImageSet* set = data.training())
    result.sets.push_back(summary_of("training", *set, data.targets(Split::training), checked.training_images));
  if (const ImageSet* set = data.validation())
    result.sets.push_back(summary_of("validation", *set, data.targets(Split::validation), checked.validation_images));
  result.iterations = checked.iterations_ahead();
  result.epochs = checked.epochs_ahead();
}

}  // namespace

CheckResult check(const TrainRequest& request, const Options& options) {
  CheckResult result;
  RunSettings gathering = run_settings(options);
  gathering.warn = [&](const std::string& warning) {
    if (std::ranges::count(result.warnings, warning) == 0) result.warnings.push_back(warning);
  };
  gathering.note = [&](const std::string& note) { result.notes.push_back(note); };
  const TrainRequest meant = with_weights_in_place(request);
  const Preflight checked(meant, gathering, Preflight::Purpose::checking);
  result.faults = checked.faults;
  result.only_memory_lacks = result.faults.size() == 1 && result.faults.front().kind == memory_fault;
  if (checked.job) result.plan = checked.job->forecast();
  if (checked.data) summarise(checked, result);
  return result;
}

}  // namespace snugnet
