#pragma once

#include "tasks/task.hpp"

namespace snugnet::tasks {

/// One class for each image, scored by top-1 accuracy.
const Task& classification();

}  // namespace snugnet::tasks
