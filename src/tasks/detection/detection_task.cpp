#include "tasks/detection/detection_task.hpp"

#include <fmt/core.h>

#include <utility>

#include "tasks/data_lists.hpp"
#include "tasks/detection/detection_data.hpp"
#include "tasks/detection/detector.hpp"
#include "tasks/detection/drawing.hpp"

namespace snugnet::tasks {
namespace {

constexpr Traits detection_traits = {
    .model = "a detector",
    .outputs = "boxes",
    .targets = "boxes",
    .label = "class",
    .count_key = "classes",
    .score_key = "map50",
    .score_name = "mAP",
    .drawing_suffix = "boxes",
    .darknet_family = "detector",
    .length_advice = "Set max_batches to the number of iterations: 2000 for each class is usual, and at least 6000.",
    .has_boxes = true,
};

class DetectionTask final : public Task {
 public:
  DetectionTask() : Task(detection_traits) {}

  std::unique_ptr<DataSets> read_data(const Path& data, const Model& model, const DataWanted& wanted,
                                      const Audit& audit) const override {
    if (is_layout(data)) return read_detection_layout(*this, data, wanted, audit);
    return read_detection_data(*this, read_data_file(data, model.network.classes(), audit, wanted.lists()), wanted,
                               audit);
  }

  std::unique_ptr<DataSets> read_data_alone(const DataFile& file, const DataWanted& wanted,
                                            const Audit& audit) const override {
    return file.labels.empty() ? read_detection_data(*this, file, wanted, audit) : nullptr;
  }

  TargetSizes target_sizes(const Model& model) const override { return {.boxes = model.recipe.max_boxes}; }

  std::string show_targets(const SampleSlot& sample, const Network& /*network*/, std::span<const std::string> names,
                           Image& picture) const override {
    std::vector<Detection> boxes;
    for (const auto& [box, class_id] : sample.boxes) {
      if (class_id >= 0) boxes.push_back({box, class_id, 1});
    }
    draw_detections(picture, boxes, names);
    return "";
  }

  void predict(Inference& inference, const Model& model, const ImageSet& images, const Decoding& decoding,
               const OnPrediction& take) const override {
    const auto decode = [&](int64_t index, Findings<Detection> found) {
      if (decoding.skips_class)
        std::erase_if(found.items, [&](const Detection& object) { return decoding.skips_class(object.class_id); });
      ImageResult result = {.width = found.image.width, .height = found.image.height};
      for (const auto& [box, class_id, confidence] : found.items)
        result.objects.push_back(
            {class_id, decoding.names[class_id], confidence, {box.x, box.y, box.width, box.height}});
      take(index, {std::move(result), [&](Image& picture) { draw_detections(picture, found.items, decoding.names); }});
    };
    detect(inference, model, images, {decoding.threshold, decoding.most_overlap}, decode);
  }

  Metadata export_metadata(const Model& model) const override {
    const Suppression& rule = model.recipe.suppression;
    Metadata metadata = {{"resize", model.recipe.letterbox ? "letterbox" : "stretch"},
                         {"nms", rule.weighs_distance ? "diou" : "iou"},
                         {"nms_threshold", fmt::format("{}", rule.most_overlap)}};
    if (rule.weighs_distance) metadata["nms_exponent"] = fmt::format("{}", rule.exponent);
    return metadata;
  }
};

}  // namespace

const Task& detection() {
  static const DetectionTask task;
  return task;
}

}  // namespace snugnet::tasks
