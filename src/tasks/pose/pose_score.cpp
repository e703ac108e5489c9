#include "tasks/pose/pose_score.hpp"

#include <fmt/core.h>

#include <cmath>

#include "tasks/pose/joint_errors.hpp"
#include "tasks/pose/pose_estimator.hpp"
#include "tasks/pose/pose_samples.hpp"

namespace snugnet {
namespace {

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

/// Sums over the images in which a joint is known.
struct JointSums {
  int64_t known = 0;
  double close = 0;
  double error = 0;

  void add(double pixels, double pose_size) {
    constexpr double tolerance = 0.1;
    ++known;
    close += pixels <= tolerance * pose_size ? 1 : 0;
    error += pixels;
  }

  double mean(double sum) const { return sum / static_cast<double>(std::max<int64_t>(known, 1)); }
};

}  // namespace

EvalResult score_poses(Inference& inference, const Model& model, const JointSet& set,
                       std::span<const std::string> names, const Scoring& scoring) {
  const auto& head = model.network.head<JointHead>();
  MeanPose mean_pose(head.joints);
  JointErrors errors(head.joints);
  JointSums all;
  std::vector<JointSums> each(head.joints);
  const auto add = [&](int64_t index, const Findings<Point>& found) {
    const std::vector<Point> ground_truth = set.joints(index);
    const double size = size_of_pose(ground_truth);
    mean_pose.add(usual_pose_viewpoint(ground_truth, model.recipe.pose_crop, found.image, inference.shape().size()),
                  ground_truth);
    for (size_t joint = 0; joint < ground_truth.size(); ++joint) {
      if (std::isnan(ground_truth[joint].x)) continue;
      for (JointSums* sums : {&all, &each[joint]}) sums->add(distance(found.items[joint], ground_truth[joint]), size);
    }
    if (scoring.analyses) errors.add_image(index, found.items, ground_truth);
  };
  find_round(
      inference, model, set, [&](int64_t index) { return set.joints(index); }, add);

  PoseResult pose = {all.mean(all.close), all.mean(all.error), all.mean(mean_pose.total_error(set))};
  for (size_t joint = 0; joint < each.size(); ++joint) {
    const JointSums& own = each[joint];
    pose.joints.push_back({joint < names.size() ? names[joint] : fmt::format("joint {}", joint), own.known,
                           own.mean(own.close), own.mean(own.error)});
  }
  EvalResult result = {.images = set.size(), .pose = std::move(pose)};
  if (scoring.analyses) result.analysis = errors.analysis(set, head.limbs);
  return result;
}

}  // namespace snugnet
