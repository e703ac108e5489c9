#include "tasks/pose/pose_task.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "tasks/pose/pose_data.hpp"
#include "tasks/pose/pose_estimator.hpp"
#include "tasks/pose/pose_samples.hpp"
#include "tasks/pose/skeleton.hpp"

namespace snugnet::tasks {
namespace {

constexpr Traits pose_traits = {
    .model = "a pose model",
    .outputs = "joints",
    .targets = "known joints",
    .label = "joint",
    .count_key = "joints",
    .score_key = "pck",
    .score_name = "PCK",
    .drawing_suffix = "pose",
    .has_classes = false,
};

class PoseTask final : public Task {
 public:
  PoseTask() : Task(pose_traits) {}

  int64_t label_count(const Network& network) const override { return network.head<JointHead>().joints; }

  std::unique_ptr<DataSets> read_data(const Path& data, const Model& model, const DataWanted& wanted,
                                      const Audit& audit) const override {
    return read_pose_data(*this, data, label_count(model.network), wanted, audit);
  }

  TargetSizes target_sizes(const Model& model) const override { return {.values = 2 * label_count(model.network)}; }

  std::string show_targets(const SampleSlot& sample, const Network& network, std::span<const std::string> /*names*/,
                           Image& picture) const override {
    const Viewpoint whole = usual_pose_viewpoint({}, {}, picture.shape.size(), picture.shape.size());
    std::vector<Point> joints;
    for (size_t at = 0; at < sample.values.size(); at += 2)
      joints.push_back(from_output(whole, {sample.values[at], sample.values[at + 1]}));
    draw_skeleton(picture, joints, network.head<JointHead>().limbs);
    return "";
  }

  void predict(Inference& inference, const Model& model, const ImageSet& images, const Decoding& /*decoding*/,
               const OnPrediction& take) const override {
    const JointHead::Pairs& limbs = model.network.head<JointHead>().limbs;
    find_joints(inference, model, images, [&](int64_t index, const Findings<Point>& found) {
      ImageResult result = {.width = found.image.width, .height = found.image.height};
      for (const auto [x, y] : found.items)
        result.joints.push_back({x / static_cast<float>(result.width), y / static_cast<float>(result.height)});
      take(index, {std::move(result), [&](Image& picture) { draw_skeleton(picture, found.items, limbs); }});
    });
  }

  Metadata export_metadata(const Model& model) const override {
    return {{"resize", "stretch"}, {"limbs", nlohmann::json(model.network.head<JointHead>().limbs).dump()}};
  }
};

}  // namespace

const Task& pose() {
  static const PoseTask task;
  return task;
}

}  // namespace snugnet::tasks
