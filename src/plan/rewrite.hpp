#pragma once

#include "plan/timeline.hpp"

namespace snugnet {

/// Writes out the timeline's last play as a routine: with its repeated calls, transfers, slices and engines. Each
/// return of a tensor and each workspace gets a new buffer in `step`.
Routine rewrite(const Routine& routine, const Problem& problem, const Timeline& timeline, Step& step);

}  // namespace snugnet
