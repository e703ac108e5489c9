#pragma once

#include <optional>
#include <string>

#include "plan/plan.hpp"

namespace snugnet {

/// The first way in which a plan would corrupt memory or read what is not there. It shares no reasoning with the
/// planner: it plays each routine, and follows which buffer last wrote each byte of the arena.
std::optional<std::string> find_fault(const Plan& plan);

/// Throws if there is one.
void validate(const Plan& plan);

}  // namespace snugnet
