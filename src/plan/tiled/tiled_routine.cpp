#include "plan/tiled/tiled_routine.hpp"

#include <algorithm>

#include "plan/liveness.hpp"
#include "plan/rewrite.hpp"

namespace snugnet {
namespace {

Step cut_step(const Sweeps& sweeps, const Storings& storings) {
  Sweeps::Unrolled unrolled;
  ensure(sweeps.unroll(storings, unrolled) < 0, "every tensor can be recomputed when it is needed");
  return sweeps.write(unrolled);
}

/// Without a forward pass, a problem looks for nothing to recompute.
Problem problem_of(Step& step, Costs& costs) {
  Routine& routine = step.routines.front();
  const size_t forward_calls = std::exchange(routine.forward_calls, 0);
  Problem problem(step, routine, costs, false);
  routine.forward_calls = forward_calls;
  return problem;
}

/// The fastest whose workspace is no larger than a tile. Slices would only be smaller tiles.
int way_for(const Problem::Task& task, Bytes tile_bytes) {
  int way = 0;
  while (task.ways[way].workspace > tile_bytes && way + 1 < std::ssize(task.ways) && task.ways[way + 1].slices == 1)
    ++way;
  return way;
}

}  // namespace

TiledRoutine::TiledRoutine(const Sweeps& sweeps, const Storings& storings, Costs& costs)
    : step_(cut_step(sweeps, storings)), problem_(problem_of(step_, costs)) {
  for (const Problem::Tensor& tensor : problem_.tensors) workload_.tensors.push_back({tensor.bytes, tensor.lifetime});
  for (const Problem::Task& task : problem_.tasks) {
    for (const int tensor : task.tensors)
      workload_.uses.push_back({tensor, std::ranges::count(task.written, tensor) > 0});
    const Problem::Way& way = task.ways[ways_.emplace_back(way_for(task, sweeps.tile_bytes()))];
    workload_.tasks.push_back({workload_.uses.size(), way.seconds, way.workspace});
  }
}

Draft TiledRoutine::draft(Bytes limit, Bytes slack, Bytes good_enough) const {
  Pager pager(problem_.speeds);
  const Pager::Outcome outcome = pager.play(workload_, limit, slack);
  Itinerary itinerary = pager.itinerary();
  for (Itinerary::Slot& slot : itinerary.slots) slot.way = ways_[slot.task];
  Step paged = {step_.target, step_.buffers};
  Routine routine = rewrite(step_.routines.front(), problem_, itinerary, paged);
  routine.branches = false;
  Placement placement = place_tiles(Liveness(paged, routine, Space::device).lifespans, good_enough);
  return {std::move(routine), std::move(paged.buffers), std::move(placement), {outcome.seconds}};
}

}  // namespace snugnet
