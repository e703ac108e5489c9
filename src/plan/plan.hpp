#pragma once

#include <vector>

#include "plan/costs.hpp"
#include "plan/problem.hpp"

namespace snugnet {

/// What a plan does with a tensor that the backward pass needs, and what each choice would cost by itself.
struct Decision {
  BufferId buffer = BufferId::none;
  std::string_view maker;  // the last kernel that writes it
  Fate fate = Fate::keep;
  std::optional<double> recompute_seconds;  // if it can be recomputed
  std::optional<double> transfer_seconds;   // each way, if it can be offloaded
};

struct RoutineNotes {
  double seconds = 0;  // estimates
  double fastest_seconds = 0;
  std::vector<Decision> decisions;

  double slowdown() const { return seconds / fastest_seconds; }
};

/// A step whose every call has an engine, and whose every buffer has a place: in one arena on the device, or in one
/// on the host.
struct Plan {
  Step step;
  std::vector<Bytes> offsets;  // for each buffer, in the arena of its space
  Bytes arena_bytes = 0;
  Bytes host_arena_bytes = 0;
  std::vector<RoutineNotes> notes;  // for each routine

  /// Of each routine once.
  double seconds() const {
    double total = 0;
    for (const RoutineNotes& own : notes) total += own.seconds;
    return total;
  }
};

}  // namespace snugnet
