#include "train/sample_pictures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/output.hpp"
#include "tasks/detection/drawing.hpp"
#include "tasks/pose/pose_samples.hpp"

namespace snugnet {
namespace {

void draw_boxes(Image& image, std::span<const TargetBox> targets, std::span<const std::string> names) {
  std::vector<Detection> boxes;
  for (const auto& [box, class_id] : targets) {
    if (class_id >= 0) boxes.push_back({box, class_id, 1});
  }
  draw_detections(image, boxes, names);
}

void draw_joints(Image& image, std::span<const float> values, const JointHead& head) {
  const Viewpoint whole = usual_pose_viewpoint({}, {}, image.shape.size(), image.shape.size());
  std::vector<Point> joints;
  for (size_t at = 0; at < values.size(); at += 2) joints.push_back(from_output(whole, {values[at], values[at + 1]}));
  draw_skeleton(image, joints, head.limbs);
}

}  // namespace

int64_t save_sample_pictures(const SampleSource& samples, const Model& model, int64_t first_iteration,
                             std::span<const std::string> names, const Path& folder) {
  const auto& [network, recipe] = model;
  const Task task = network.task();
  const int64_t count = std::clamp<int64_t>(recipe.batch(), 16, 128);
  std::vector<TargetBox> targets(task == Task::detection ? recipe.max_boxes : 0);
  std::vector<float> values(task == Task::pose ? 2 * network.head<JointHead>().joints : network.classes());
  ensure_writable_folder(folder);
  for (int64_t number = 0; number < count; ++number) {
    Image image = {network.input, std::vector<uint8_t>(values_in(network.input))};
    samples.draw(first_iteration + number / recipe.batch(), number % recipe.batch(),
                 {image.shape, image.pixels, targets, values});
    image = with_channels(std::move(image), 3);
    std::string name = fmt::format("aug_{}", number);
    if (task == Task::detection) draw_boxes(image, targets, names);
    if (task == Task::pose) draw_joints(image, values, network.head<JointHead>());
    // Its samples may be too small to write on.
    if (task == Task::classification)
      name += fmt::format("_class_{}", std::ranges::max_element(values) - values.begin());
    write_image(folder / (name + ".jpg"), image);
  }
  return count;
}

}  // namespace snugnet
