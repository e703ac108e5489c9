#pragma once

#include "api/fitting.hpp"
#include "api/results.hpp"

namespace snugnet {

/// A plan as the user is told it. Not public.
PlanResult describe_plan(const Model& model, const Device& device, Fitting& fitting, const Plan& plan, Bytes budget);

}  // namespace snugnet
