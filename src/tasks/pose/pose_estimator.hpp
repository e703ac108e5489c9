#pragma once

#include "graph/recipe.hpp"
#include "tasks/inference.hpp"
#include "tasks/pose/joint_set.hpp"

namespace snugnet {

/// Calls `found` for each image in order, with its joints in pixels. The network sees the whole image.
void find_joints(Inference& inference, const Model& model, const ImageSet& images, const TakeFindings<Point>& found);

/// Over all known joints. Errors are distances in pixels of the images.
struct PoseScore {
  double close = 0;  // the share within a tenth of the longer side of the box round the image's joints
  double mean_error = 0;
  double mean_pose_error = 0;  // of always predicting the set's mean pose
};

/// The network sees each image cut round its true joints, as in training.
PoseScore score_poses(Inference& inference, const Model& model, const JointSet& set);

}  // namespace snugnet
