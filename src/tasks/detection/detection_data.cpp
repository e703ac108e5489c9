#include "tasks/detection/detection_data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tasks/data_lists.hpp"
#include "tasks/detection/augmented_samples.hpp"
#include "tasks/detection/fitted_anchors.hpp"
#include "tasks/detection/layouts/layout_sets.hpp"
#include "tasks/detection/sample_layout.hpp"
#include "tasks/detection/scoring.hpp"
#include "tasks/detection/suited_size.hpp"

namespace snugnet {
namespace {

class DetectionData final : public DataSets {
 public:
  DetectionData(const tasks::Task& task, DataFile file, SetPair<DetectionSet> sets)
      : DataSets(task, std::move(file), sets.training.get(), sets.validation.get()), sets_(std::move(sets)) {}

  std::unique_ptr<SampleSource> samples(const Model& model, uint64_t seed, Bytes cache_bytes) const override {
    return std::make_unique<AugmentedSamples>(*sets_.training, model.recipe, seed, cache_bytes);
  }

  EvalResult score(Inference& inference, const Model& model, const Scoring& scoring) const override {
    return score_detector(inference, model, *sets_.validation, file().names, scoring);
  }

  std::vector<std::pair<std::string, std::string>> needed_settings(const Model& model) const override {
    // Darknet's mosaic shows about one image's worth of boxes. A zoomed one may show all four, and be blended with
    // another.
    const int64_t images = model.recipe.scale_jitter ? 2 * mosaic_tiles : 1;
    const int64_t most = std::min(images * targets(Split::training).most_boxes, most_boxes_in_sample);
    if (most <= model.recipe.max_boxes) return {};
    return {{"max", std::to_string(most)}};
  }

  Proportions suited_size(double usual_side) const override {
    return suited_detector_size(*sets_.training, usual_side);
  }
  std::string best_anchors(const Model& model) const override { return fitted_anchors(*sets_.training, model); }

  bool run_keeps_names() const override { return file().decides_classes && !given_names().empty(); }
  bool targets_need_images() const override { return sets_.validation && sets_.validation->states_sizes(); }

  void warn_of_targets(const Model* model, bool is_whole, const Warn& warn) const override {
    if (sets_.training) {
      if (is_whole) warn_of_absent_classes(Split::training, "the training set", warn);
      if (is_whole && model != nullptr && model->recipe.scale_jitter)
        warn_of_long_boxes(*sets_.training, model->network.input.size(), warn);
      const int64_t most = targets(Split::training).most_boxes;
      if (model != nullptr && most > model->recipe.max_boxes) {
        warn(fmt::format("an image has {0} boxes, but a sample keeps only {1}; pass --set max={0} to keep all", most,
                         model->recipe.max_boxes));
      }
    }
    if (is_whole && sets_.validation && (file().decides_classes || file().valid != file().train))
      warn_of_absent_classes(Split::validation, "the validation set, and so cannot be scored", warn);
  }

 private:
  TargetCounts count_targets(Split split) const override {
    const DetectionSet& set = sets_[split];
    TargetCounts found = {std::vector<int64_t>(file().names.size())};
    for (int64_t index = 0; index < set.size(); ++index) {
      const std::vector<TargetBox> boxes = set.targets(index);
      for (const TargetBox& box : boxes) ++found.counts[box.class_id];
      found.background_images += boxes.empty() ? 1 : 0;
      found.most_boxes = std::max<int64_t>(found.most_boxes, std::ssize(boxes));
    }
    return found;
  }

  SetPair<DetectionSet> sets_;
};

}  // namespace

std::unique_ptr<DataSets> read_detection_data(const tasks::Task& task, DataFile file, const DataWanted& wanted,
                                              const Audit& audit) {
  if (!file.names_file && wanted.trained_names.size() == file.names.size()) file.names = wanted.trained_names;
  supply_validation_list(file, wanted, audit);
  const DetectionSetRules rules = {std::ssize(file.names), file.path.parent_path(), wanted.allow_missing_labels};
  auto sets = read_lists<DetectionSet>(
      file, wanted, audit, [&](const Path& list, Split) { return std::make_unique<DetectionSet>(list, rules, audit); });
  std::vector<const DetectionSet*> distinct;
  if (sets.training) distinct.push_back(sets.training.get());
  if (sets.validation && (!sets.training || file.valid != file.train)) distinct.push_back(sets.validation.get());
  check_labels_are_own(distinct, audit);
  return std::make_unique<DetectionData>(task, std::move(file), std::move(sets));
}

std::unique_ptr<DataSets> read_detection_layout(const tasks::Task& task, const Path& data, const DataWanted& wanted,
                                                const Audit& audit) {
  auto [file, sets] = read_layout_sets(data, wanted, audit);
  return std::make_unique<DetectionData>(task, std::move(file), std::move(sets));
}

}  // namespace snugnet
