#include "tasks/pose/joint_errors.hpp"

#include <fmt/core.h>

#include <numeric>

#include "tasks/pose/pose_samples.hpp"

namespace snugnet {
namespace {

constexpr Rgb true_pose_colour = {255, 200, 0};
constexpr Rgb predicted_pose_colour = {0, 140, 255};

Image picture_of_poses(const Image& image, std::vector<Point> predicted, std::vector<Point> ground_truth, Limbs limbs) {
  Image picture = thumbnail(image, marked_picture_side);
  const float scale =
      static_cast<float>(marked_picture_side) / static_cast<float>(std::max(image.shape.width, image.shape.height));
  for (std::vector<Point>* pose : {&ground_truth, &predicted}) {
    for (Point& joint : *pose) joint = {joint.x * scale, joint.y * scale};
  }
  draw_skeleton(picture, ground_truth, limbs, true_pose_colour);
  draw_skeleton(picture, predicted, limbs, predicted_pose_colour);
  return picture;
}

}  // namespace

double size_of_pose(std::span<const Point> joints) {
  const Box box = box_round(joints);
  return std::max(box.width, box.height);
}

void JointErrors::add_image(int64_t index, std::span<const Point> predicted, std::span<const Point> ground_truth) {
  constexpr double step = ErrorAnalysis::widest_tolerance / (tolerances - 1);
  const double size = size_of_pose(ground_truth);
  double sum = 0;
  double known = 0;
  for (size_t joint = 0; joint < ground_truth.size(); ++joint) {
    if (std::isnan(ground_truth[joint].x)) continue;
    const double error = distance(predicted[joint], ground_truth[joint]) / size;
    const double steps = std::ceil(error / step);
    ++histograms_[joint][steps < tolerances ? static_cast<int>(steps) : tolerances];
    sum += error;
    ++known;
  }
  // A pose of one joint has no size, and would always come first.
  if (size > 0) worst_.offer(sum / known, index, {predicted.begin(), predicted.end()});
}

ErrorAnalysis JointErrors::analysis(const JointSet& set, Limbs limbs) const {
  ErrorAnalysis result = {
      .worst_rule = "Those with the largest mean error for the size of their pose.",
      .line_keys = {line_key("true pose", true_pose_colour), line_key("prediction", predicted_pose_colour)}};
  for (auto within : histograms_) {
    std::partial_sum(within.begin(), within.end(), within.begin());
    std::vector<float>& curve = result.pck_curves.emplace_back(tolerances);
    for (int step = 0; step < tolerances; ++step)
      curve[step] = static_cast<float>(within[step]) / static_cast<float>(std::max<int64_t>(within.back(), 1));
  }
  for (const auto& [error, index, predicted] : worst_.entries()) {
    result.worst_images.push_back(
        worst_image(set.name(index), fmt::format("The mean error is {:.0f}\u00A0% of the pose's size.", 100 * error),
                    picture_of_poses(set.read(index, 3), predicted, set.joints(index), limbs)));
  }
  return result;
}

}  // namespace snugnet
