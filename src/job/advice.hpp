#pragma once

#include "job/fitting.hpp"

namespace snugnet {

/// Why a job does not fit, and what would. Not public.
std::string advise(const Model& model, const DeviceContext& context, const Fitting& fitting,
                   const PlanResult& forecast);

}  // namespace snugnet
