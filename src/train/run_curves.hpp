#pragma once

#include "report/scores_page/page.hpp"
#include "tasks/task.hpp"

namespace snugnet {

/// From a run's metrics file, in the same memory whatever its length. What is absent or unreadable is left out.
RunCurves read_run_curves(const Path& metrics, const tasks::Traits& task);

}  // namespace snugnet
