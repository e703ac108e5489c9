#include "train/cautions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/text.hpp"

namespace snugnet {
namespace {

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

void warn_of_recipe(const ModelSource& source, const Model& model, const Warn& warn) {
  const auto& [network, recipe] = model;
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
  for (const int64_t thaw : network.phases()) {
    if (thaw <= std::max<int64_t>(length, 1)) continue;
    int layers = 0;
    for (const Parameter& parameter : network.parameters)
      layers = parameter.trains_from == thaw ? parameter.layer + 1 : layers;
    warn(located({source.name}, fmt::format("the run ends at iteration {}, so stopbackward={} freezes {} throughout",
                                            length, thaw, counted(layers, "layer", "layers"))));
  }
  if (recipe.batch() == 1) {
    warn(net.about(
        net.line_of("batch_size") || net.is_set("batch_size") ? "batch_size" : "batch",
        "each update sees one image, as in a model file that was set up for testing. For training, 16 to 64 is usual"));
  }
}

void warn_of_data(const DataSets& data, const Model* model, bool is_whole, const Warn& warn) {
  data.warn_of_targets(model, is_whole, warn);
  warn_of_shared_images(data.training(), data.validation(), warn);
}

}  // namespace snugnet
