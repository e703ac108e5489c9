#pragma once

#include <vector>

#include "plan/costs.hpp"
#include "plan/problem.hpp"

namespace snugnet {

/// What a plan does with a tensor that the backward pass needs, and what each choice would cost by itself.
struct Decision {
  int tensor = 0;  // of its routine's problem
  int layer = no_layer;
  Bytes bytes = 0;
  std::string_view maker;  // the last kernel that writes it
  Fate fate = Fate::keep;
  std::optional<double> recompute_seconds;  // if it can be recomputed
  std::optional<double> transfer_seconds;   // each way, if it can be offloaded
  int64_t tiles = 1;
};

std::vector<Decision> decisions_of(const Step& step, const Routine& routine, const Problem& problem, const Fates& fates,
                                   Bytes offload_limit);

struct RoutineNotes {
  double seconds = 0;  // estimates
  double fastest_seconds = 0;
  std::vector<Decision> decisions;
  Bytes tile_bytes = 0;  // if it cuts any tensor
  Bytes link_bytes = 0;  // in the busier direction

  double slowdown() const { return fastest_seconds > 0 ? seconds / fastest_seconds : 1; }
};

/// A step whose every call has an engine, and whose every buffer has a place: in one arena on the device, or in one
/// on the host.
struct Plan {
  Step step;
  std::vector<Bytes> offsets;  // for each buffer, in the arena of its space
  Bytes arena_bytes = 0;
  Bytes host_arena_bytes = 0;
  std::vector<RoutineNotes> notes;  // for each routine
};

/// That of the largest size, with the fewest layers frozen.
const TrainingPass& heaviest_pass(const Step& step);

/// A plan of the heaviest pass alone tells the speed of the whole, in a fraction of the time. Its other routines are
/// empty, so it cannot run.
enum class Scope : uint8_t { all, heaviest_pass };

bool is_in(Scope scope, const Step& step, size_t routine);

/// Of the mini-batches of the heaviest pass and their update; or without training, of the step's one routine.
RoutineNotes iteration_times(const Plan& plan);

}  // namespace snugnet
