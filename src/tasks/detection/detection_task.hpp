#pragma once

#include "tasks/task.hpp"

namespace snugnet::tasks {

/// Boxes, each with a class, scored by mean average precision.
const Task& detection();

}  // namespace snugnet::tasks
