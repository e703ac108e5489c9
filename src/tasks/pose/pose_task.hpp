#pragma once

#include "tasks/task.hpp"

namespace snugnet::tasks {

/// The joints of one figure in each image, scored by the percentage of correct keypoints (PCK).
const Task& pose();

}  // namespace snugnet::tasks
