#pragma once

#include <map>
#include <memory>

#include "plan/assembly.hpp"
#include "plan/tiled/storing_search.hpp"

namespace snugnet {

/// Plans a step in tiles, which stream to and from the host or are recomputed. So no layer sets its floor.
class TiledPlanner {
 public:
  /// The step and the costs must outlive it, and the device must have a link.
  TiledPlanner(const Step& step, Costs& costs, const PlannerRules& rules);

  struct Floor {
    Bytes arena_bytes = 0;
    int layer = no_layer;
    // Where the rules allow too little of the host's memory, the floor is higher than it could be.
    Bytes least_arena_bytes = 0;
    Bytes host_bytes = 0;  // enough for that
  };

  /// Reckoned without a plan, and so with room to spare.
  const Floor& floor();

  /// A quick and high estimate of the seconds of its longest routine. Infinite if no tiles are small enough.
  double estimate(Bytes arena_budget);

  /// It has passed the validator. Below the floor, gives a slow plan at the floor. Nothing if the floor proves too low.
  std::optional<Plan> plan(Bytes arena_budget, Scope scope = Scope::all);

 private:
  struct Candidate {
    const Sweeps* sweeps = nullptr;
    StoringSearch::Choice choice;
  };
  /// For one routine in one room.
  struct Shortlist {
    std::vector<Candidate> candidates;  // the best first
    bool is_improved = false;

    double cost() const { return candidates.empty() ? HUGE_VAL : candidates.front().choice.cost; }
  };

  Bytes least_tile_bytes(size_t routine) const;
  const Sweeps& sweeps_of(size_t routine, Bytes tile_bytes);
  StoringSearch search_of(const Sweeps& sweeps, Bytes room) const;
  Bytes host_bytes_for(const Sweeps& sweeps, Bytes offloaded) const;
  Candidate leanest(size_t routine, Bytes room);
  size_t longest() const;
  Shortlist& shortlist_of(size_t routine, Bytes room);
  void improve(Shortlist& shortlist, Bytes room) const;
  bool fits_with_state(Bytes arena_budget);
  bool moves_state(Bytes arena_budget);
  std::optional<Draft> draft(const Candidate& candidate, Bytes room);

  const Step& step_;
  Costs& costs_;
  Speeds speeds_;
  Lasting lasting_;
  std::vector<Bytes> routine_bytes_;                          // of all of each one's tensors
  std::map<std::pair<size_t, Bytes>, Sweeps> sweeps_;         // by routine and size of tile
  std::map<std::pair<size_t, Bytes>, Shortlist> shortlists_;  // by routine and room
  std::optional<Floor> floor_;
  std::map<size_t, Bytes> lean_rooms_;  // each routine's own floor
};

}  // namespace snugnet
