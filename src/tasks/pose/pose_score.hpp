#pragma once

#include "tasks/data_sets.hpp"
#include "tasks/pose/joint_set.hpp"

namespace snugnet {

/// The network sees each image cut round its true joints, as in training. `names` may be empty.
EvalResult score_poses(Inference& inference, const Model& model, const JointSet& set,
                       std::span<const std::string> names, const Scoring& scoring);

}  // namespace snugnet
