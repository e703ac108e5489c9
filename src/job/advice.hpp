#pragma once

#include <string>

#include "api/results.hpp"
#include "job/fitting.hpp"

namespace snugnet {

/// Why a job does not fit, and what would.
std::string advise(const Model& model, const DeviceContext& context, Fitting& fitting, const PlanResult& forecast);

/// What keeps tiles from lowering the floor, as a sentence. Empty if nothing does.
std::string what_tiles_need(Fitting& fitting, bool deterministic);

}  // namespace snugnet
