#include "tasks/classification/classification_task.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tasks/classification/classification_data.hpp"
#include "tasks/classification/classifier.hpp"
#include "tasks/data_lists.hpp"

namespace snugnet::tasks {
namespace {

constexpr Traits classification_traits = {
    .model = "a classifier",
    .outputs = "classes",
    .targets = "images with a class",
    .label = "class",
    .count_key = "classes",
    .score_key = "top1",
    .score_name = "top 1",
    .darknet_family = "classifier",
};

class ClassificationTask final : public Task {
 public:
  ClassificationTask() : Task(classification_traits) {}

  std::unique_ptr<DataSets> read_data(const Path& data, const Model& model, const DataWanted& wanted,
                                      const Audit& audit) const override {
    require_file_or_folder(data);
    if (is_directory(data)) return read_classes_in(*this, data, model, wanted, audit);
    return read_listed_classes(*this, read_data_file(data, model.network.classes(), audit, wanted.lists()), wanted,
                               audit);
  }

  std::unique_ptr<DataSets> read_data_alone(const DataFile& file, const DataWanted& wanted,
                                            const Audit& audit) const override {
    return file.labels.empty() ? nullptr : read_listed_classes(*this, file, wanted, audit);
  }

  TargetSizes target_sizes(const Model& model) const override { return {.values = model.network.classes()}; }

  std::string show_targets(const SampleSlot& sample, const Network& /*network*/, std::span<const std::string> /*names*/,
                           Image& /*picture*/) const override {
    // The sample may be too small to write on.
    return fmt::format("_class_{}", std::ranges::max_element(sample.values) - sample.values.begin());
  }

  void predict(Inference& inference, const Model& model, const ImageSet& images, const Decoding& decoding,
               const OnPrediction& take) const override {
    classify(inference, model, images, decoding.top, [&](int64_t index, const Findings<Guess>& found) {
      ImageResult result = {.width = found.image.width, .height = found.image.height};
      for (const auto& [class_id, probability] : found.items)
        result.classes.push_back({class_id, decoding.names[class_id], probability});
      take(index, {std::move(result)});
    });
  }

  Metadata export_metadata(const Model& model) const override {
    return {{"resize", "cover"}, {"margin", std::to_string(model.recipe.framing.margin)}};
  }
};

}  // namespace

const Task& classification() {
  static const ClassificationTask task;
  return task;
}

}  // namespace snugnet::tasks
