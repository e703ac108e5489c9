#include <fmt/core.h>

#include <unordered_set>

#include "api/inputs.hpp"
#include "api/preflight.hpp"
#include "data/tally.hpp"

namespace snugnet {
namespace {

SetSummary summary_of(std::string name, const ImageSet& set, const TruthCounts& truths, const ImageSurvey& survey) {
  return {.name = std::move(name),
          .images = set.size(),
          .counts = truths.counts,
          .background_images = truths.background_images,
          .most_boxes = truths.most_boxes,
          .smallest = {survey.smallest.width, survey.smallest.height},
          .largest = {survey.largest.width, survey.largest.height},
          .turned_images = survey.turned};
}

void warn_of_unseen_classes(const SetSummary& training, std::span<const std::string> names, const Warn& warn) {
  Tally unseen;
  for (int64_t index = 0; index < std::ssize(names) && training.images > 0; ++index) {
    if (training.counts[index] == 0) unseen.add(index, names[index]);
  }
  if (unseen.count() == 0) return;
  warn(fmt::format("{} nowhere in the training set:{}", counted(unseen.count(), "class is", "classes are"),
                   unseen.examples()));
}

void warn_of_shared_images(const ImageSet* training, const ImageSet* validation, const Warn& warn) {
  const auto* learnt = dynamic_cast<const ImageFiles*>(training);
  const auto* scored = dynamic_cast<const ImageFiles*>(validation);
  if (learnt == nullptr || scored == nullptr) return;
  const auto key = [](const Path& image) { return hash_value(absolute(image).lexically_normal()); };
  std::unordered_set<size_t> unseen;
  for (int64_t index = 0; index < scored->size(); ++index) unseen.insert(key(scored->image_path(index)));
  size_t shared = 0;
  for (int64_t index = 0; index < learnt->size(); ++index) shared += unseen.erase(key(learnt->image_path(index)));
  if (shared == 0) return;
  warn(located({scored->source().string()},
               fmt::format("{} in the training set too, so the scores will be higher than on new images",
                           counted(static_cast<int64_t>(shared), "image is", "images are"))));
}

void summarise(const Preflight& checked, const Warn& warn, CheckResult& result) {
  DataSets& data = *checked.data;
  result.answers = answers_of(data.task());
  if (data.task() != Task::pose) result.names = data.file().names;
  if (const ImageSet* set = data.training()) {
    const SetSummary& summary =
        result.sets.emplace_back(summary_of("training", *set, data.count_truths(true), checked.training_images));
    if (checked.faults.empty()) warn_of_unseen_classes(summary, result.names, warn);  // or a fault may be the cause
    if (checked.model && summary.most_boxes > checked.model->recipe.max_boxes) {
      warn(fmt::format("an image has {0} boxes, but a sample keeps only {1}; write max={0} in each head to keep all",
                       summary.most_boxes, checked.model->recipe.max_boxes));
    }
  }
  if (const ImageSet* set = data.validation())
    result.sets.push_back(summary_of("validation", *set, data.count_truths(false), checked.validation_images));
  warn_of_shared_images(data.training(), data.validation(), warn);
}

}  // namespace

CheckResult check(const TrainRequest& request, const Options& options) {
  CheckResult result;
  Options gathering = options;
  gathering.warn = [&](const std::string& warning) {
    if (std::ranges::count(result.warnings, warning) == 0) result.warnings.push_back(warning);
  };
  TrainRequest noting = request;
  noting.on_note = [&](const std::string& note) { result.notes.push_back(note); };
  const Preflight checked(noting, gathering, Preflight::Purpose::checking);
  result.faults = checked.faults;
  result.only_memory_lacks = result.faults.size() == 1 && result.faults.front().kind == memory_fault;
  if (checked.job) result.plan = checked.job->forecast();
  if (checked.data) summarise(checked, gathering.warn, result);
  return result;
}

}  // namespace snugnet
