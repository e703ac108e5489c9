#include "tasks/pose/pose_estimator.hpp"

#include <cmath>

#include "tasks/pose/pose_samples.hpp"

namespace snugnet {
namespace {

using KnownJoints = std::function<std::vector<Point>(int64_t)>;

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

double distance(Point a, Point b) { return std::hypot(a.x - b.x, a.y - b.y); }

/// Gathers the poses as a network would have to predict them, and then judges their mean.
class MeanPose {
 public:
  explicit MeanPose(int64_t joints) : sums_(joints) {}

  void add(const Viewpoint& viewpoint, std::span<const Point> joints) {
    viewpoints_.push_back(Stored{viewpoint});
    for (size_t joint = 0; joint < joints.size(); ++joint) {
      if (std::isnan(joints[joint].x)) continue;
      const Point output = to_output(viewpoint, joints[joint]);
      sums_[joint] = {sums_[joint].x + output.x, sums_[joint].y + output.y, sums_[joint].count + 1};
    }
  }

  double total_error(const JointSet& set) const {
    double total = 0;
    for (int64_t index = 0; index < set.size(); ++index) {
      const Viewpoint viewpoint = viewpoints_.read(index, 1).front().viewpoint;
      const std::vector<Point> joints = set.joints(index);
      for (size_t joint = 0; joint < joints.size(); ++joint) {
        if (std::isnan(joints[joint].x)) continue;
        const auto& [x, y, count] = sums_[joint];
        total += distance(from_output(viewpoint, {static_cast<float>(x / count), static_cast<float>(y / count)}),
                          joints[joint]);
      }
    }
    return total;
  }

 private:
  struct Sum {
    double x = 0, y = 0, count = 0;
  };
  struct Stored {
    Viewpoint viewpoint = {{}, {}, {}};
  };

  std::vector<Sum> sums_;
  SpilledList<Stored> viewpoints_;
};

}  // namespace

void find_joints(Inference& inference, const Model& model, const ImageSet& images, const TakeFindings<Point>& found) {
  find_round(
      inference, model, images, [](int64_t) { return std::vector<Point>{}; }, found);
}

PoseScore score_poses(Inference& inference, const Model& model, const JointSet& set) {
  constexpr double close_enough = 0.1;
  MeanPose mean_pose(model.network.head<JointHead>().joints);
  PoseScore sums;
  double known = 0;
  const auto add = [&](int64_t index, const Findings<Point>& found) {
    const std::vector<Point> ground_truth = set.joints(index);
    const Box box = box_round(ground_truth);
    mean_pose.add(usual_pose_viewpoint(ground_truth, model.recipe.pose_crop, found.image, inference.shape().size()),
                  ground_truth);
    for (size_t joint = 0; joint < ground_truth.size(); ++joint) {
      if (std::isnan(ground_truth[joint].x)) continue;
      const double error = distance(found.items[joint], ground_truth[joint]);
      sums.close += error <= close_enough * std::max(box.width, box.height) ? 1 : 0;
      sums.mean_error += error;
      ++known;
    }
  };
  find_round(
      inference, model, set, [&](int64_t index) { return set.joints(index); }, add);
  return {sums.close / known, sums.mean_error / known, mean_pose.total_error(set) / known};
}

}  // namespace snugnet
