#include "tasks/pose/pose_estimator.hpp"

#include "tasks/pose/pose_samples.hpp"

namespace snugnet {

void find_round(Inference& inference, const Model& model, const ImageSet& images, const KnownJoints& known,
                const TakeFindings<Point>& found) {
  const auto load = [&](int64_t index, std::span<uint8_t> pixels) {
    const Image image = images.read(index, inference.shape().channels);
    const Viewpoint viewpoint =
        usual_pose_viewpoint(known(index), model.recipe.pose_crop, image.shape.size(), inference.shape().size());
    warp(image, viewpoint, {}, {}, pixels);
    return std::pair(image.shape.size(), viewpoint);
  };
  const auto read = [](const std::pair<Size, Viewpoint>& seen, std::span<const float> outputs) {
    Findings<Point> joints = {seen.first};
    for (size_t index = 0; index < outputs.size(); index += 2) {
      joints.items.push_back(from_output(seen.second, {outputs[index], outputs[index + 1]}));
    }
    return joints;
  };
  inference.run(images.size(), load, read, found);
}

void find_joints(Inference& inference, const Model& model, const ImageSet& images, const TakeFindings<Point>& found) {
  find_round(
      inference, model, images, [](int64_t) { return std::vector<Point>{}; }, found);
}

}  // namespace snugnet
