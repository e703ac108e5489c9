#pragma once

#include <map>

#include "plan/plan.hpp"

namespace snugnet {

/// Where a plan's device memory goes, at the moment when most of it is in use.
struct MemoryUse {
  std::map<Role, Bytes> by_role;
  Bytes live_bytes = 0;  // their sum; the rest of the arena is lost between buffers
};

MemoryUse memory_use(const Plan& plan);

/// The same during each call of one routine.
std::vector<MemoryUse> memory_over(const Step& step, const Routine& routine);

/// What an unplanned step's largest routine would take if no two tensors shared memory.
Bytes unplanned_bytes(const Step& step);

}  // namespace snugnet
