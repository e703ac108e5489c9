#pragma once

#include <map>

#include "api/results.hpp"
#include "job/fitting.hpp"

namespace snugnet {

/// A plan as the user is told it.
PlanResult describe_plan(const Model& model, const Device& device, Fitting& fitting, const Plan& plan, Bytes budget);

/// The part of that which needs no recipe.
PlanResult describe_memory(const Network& network, const Device& device, Fitting& fitting, const Plan& plan,
                           Bytes budget);

/// Adds what the plan gives up in one routine.
void add_moves(const RoutineNotes& notes, PlanResult& result);

std::vector<MemoryPart> parts_by_role(std::map<Role, Bytes> bytes);

}  // namespace snugnet
