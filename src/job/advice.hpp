#pragma once

#include <string>

#include "api/results.hpp"
#include "job/fitting.hpp"

namespace snugnet {

/// Why a job does not fit, and what would.
std::string advise(const Model& model, const DeviceContext& context, const Fitting& fitting,
                   const PlanResult& forecast);

}  // namespace snugnet
