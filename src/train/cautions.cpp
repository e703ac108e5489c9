#include "train/cautions.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "data/tally.hpp"

namespace snugnet {
namespace {

void warn_of_absent_classes(const TargetCounts& targets, std::span<const std::string> names, std::string_view where,
                            const Warn& warn) {
  Tally absent;
  for (int64_t index = 0; index < std::ssize(names); ++index) {
    if (targets.counts[index] == 0) absent.add(index, names[index]);
  }
  if (absent.count() == 0) return;
  warn(
      fmt::format("{} nowhere in {}:{}", counted(absent.count(), "class is", "classes are"), where, absent.examples()));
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

}  // namespace

void warn_of_recipe(const ModelSource& source, const Recipe& recipe, const Warn& warn) {
  const cfg::Section net = sections_of(source).front();
  const Schedule& schedule = recipe.schedule;
  const int64_t length = schedule.iterations;
  if (schedule.burn_in >= length) {
    warn(net.about("burn_in", fmt::format("the run ends at iteration {}, inside its burn-in, so it will learn little. "
                                          "The usual choice is burn_in={}",
                                          length, length / 10)));
  }
  if (std::ranges::any_of(schedule.drops, [&](const Schedule::Drop& drop) { return drop.iteration > length; })) {
    warn(net.about("steps",
                   fmt::format("the run ends at iteration {}, before the learning rate has dropped for the last "
                               "time. The usual choice is steps={},{} with scales=.1,.1",
                               length, length * 8 / 10, length * 9 / 10)));
  }
  for (const Freeze& freeze : recipe.freezes) {
    if (freeze.until <= length) continue;
    warn(located({source.name}, fmt::format("the run ends at iteration {}, so stopbackward={} freezes {} throughout",
                                            length, freeze.until, counted(freeze.layers, "layer", "layers"))));
  }
  if (recipe.batch() == 1) {
    warn(net.about(
        net.line_of("batch_size") || net.is_set("batch_size") ? "batch_size" : "batch",
        "each update sees one image, as in a model file that was set up for testing. For training, 16 to 64 is usual"));
  }
}

void warn_of_data(DataSets& data, const Model* model, bool is_whole, const Warn& warn) {
  const bool names_absent = is_whole && data.task() != Task::pose;
  if (data.training() != nullptr) {
    const TargetCounts targets = data.count_targets(true);
    if (names_absent) warn_of_absent_classes(targets, data.file().names, "the training set", warn);
    if (model != nullptr && targets.most_boxes > model->recipe.max_boxes) {
      warn(fmt::format("an image has {0} boxes, but a sample keeps only {1}; write max={0} in each head to keep all",
                       targets.most_boxes, model->recipe.max_boxes));
    }
  }
  if (is_whole && data.task() == Task::detection && data.validation() != nullptr &&
      data.file().valid != data.file().train) {
    warn_of_absent_classes(data.count_targets(false), data.file().names, "the validation set, and so cannot be scored",
                           warn);
  }
  warn_of_shared_images(data.training(), data.validation(), warn);
}

}  // namespace snugnet
