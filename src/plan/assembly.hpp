#pragma once

#include "plan/placement.hpp"
#include "plan/plan.hpp"

namespace snugnet {

struct PlannerRules {
  Bytes host_bytes = 0;    // the most to offload
  bool same_sums = false;  // every budget gives the same bits
  bool shared = false;     // with other ranks, whose cards must reach the gradients
};

/// The buffers that keep their place for the whole run.
struct Lasting {
  Lasting(const Step& step, const Speeds& speeds, const PlannerRules& rules);

  Bytes bytes = 0;
  std::vector<BufferId> movable_state;  // the optimiser's, which may live on the host
  Bytes movable_bytes = 0;
  Bytes state_bytes = 0;    // what would be movable, had the host room for it
  Bytes offload_limit = 0;  // what that leaves of the host's memory for the routines
};

/// One routine's plan, short of its place in the step.
struct Draft {
  Routine routine;
  std::vector<Buffer> buffers;  // the step's, and then its own
  Placement placement;          // of its Liveness on the device
  RoutineNotes notes;
};

/// Of the routine's Liveness on the host.
Placement place_on_host(const Step& step, const Routine& routine);

/// The time that the call waits for the link, where it reaches these buffers on the host.
double seconds_reaching(const std::vector<Buffer>& buffers, const Call& call, const Speeds& speeds);

/// Joins a draft for each of the step's routines. `on_host` are the lasting buffers that go there.
Plan assemble(const Step& step, std::vector<Draft> drafts, std::span<const BufferId> on_host, const Speeds& speeds);

}  // namespace snugnet
