#pragma once

#include <map>
#include <vector>

#include "step/step.hpp"

namespace snugnet {

/// One way in which a backend can run a kernel.
struct Engine {
  int id = 0;
  Bytes workspace = 0;
};

/// What the planner needs to know of a device.
class Costs {
 public:
  virtual ~Costs() = default;

  /// At least one engine, the fastest first.
  virtual std::vector<Engine> engines(const Kernel& kernel) = 0;
};

/// A step whose every call has an engine, and whose every buffer has a place in one arena.
struct Plan {
  Step step;
  std::vector<Bytes> offsets;  // for each buffer
  Bytes arena_bytes = 0;
};

/// The result has passed the validator.
Plan make_plan(Step step, Costs& costs);

/// Where a plan's memory goes, at the moment when most of it is in use.
struct MemoryUse {
  std::map<Role, Bytes> by_role;
  Bytes live_bytes = 0;       // their sum; the rest of the arena is lost between buffers
  Bytes unplanned_bytes = 0;  // what that routine would take if no two buffers shared memory
  std::string routine;
  int largest_layer = no_layer;  // the layer that holds the most
  Bytes largest_layer_bytes = 0;
};

MemoryUse memory_use(const Plan& plan);

}  // namespace snugnet
