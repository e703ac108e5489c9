#pragma once

#include "plan/itinerary.hpp"
#include "plan/problem.hpp"

namespace snugnet {

/// Writes out an itinerary as a routine: with its repeated calls, transfers, slices and engines. Each
/// return of a tensor and each workspace gets a new buffer in `step`.
Routine rewrite(const Routine& routine, const Problem& problem, const Itinerary& itinerary, Step& step);

}  // namespace snugnet
