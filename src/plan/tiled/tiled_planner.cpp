#include "plan/tiled/tiled_planner.hpp"

#include <algorithm>
#include <bit>

#include "base/workers.hpp"
#include "plan/liveness.hpp"
#include "plan/tiled/tiled_routine.hpp"
#include "plan/validator.hpp"

namespace snugnet {
namespace {

/// All of a routine's tensors come to no more tiles than about this, which bounds the time to plan and to launch it.
constexpr int64_t most_tiles = 4096;
/// Larger ones gain nothing, and would outgrow the kernels that index with 32 bits.
constexpr Bytes most_tile_bytes = 512 * mebibyte;

Bytes power_of_two_below(Bytes bytes) { return static_cast<Bytes>(std::bit_floor(static_cast<uint64_t>(bytes))); }

}  // namespace

TiledPlanner::TiledPlanner(const Step& step, Costs& costs, const PlannerRules& rules)
    : step_(step), costs_(costs), speeds_(costs.speeds(step.target.precision)), lasting_(step, speeds_, rules) {
  for (const Routine& routine : step.routines) {
    Bytes& total = routine_bytes_.emplace_back();
    for (const Lifespan& lifespan : Liveness(step, routine, Space::device).lifespans) total += lifespan.bytes;
  }
}

Bytes TiledPlanner::least_tile_bytes(size_t routine) const {
  return 2 * power_of_two_below(
                 std::max({routine_bytes_[routine] / most_tiles, 8 * least_worth_moving(speeds_), Bytes{1}}));
}

const Sweeps& TiledPlanner::sweeps_of(size_t routine, Bytes tile_bytes) {
  return sweeps_.try_emplace({routine, tile_bytes}, step_, step_.routines[routine], tile_bytes, costs_).first->second;
}

/// Placement leaves gaps in both arenas.
StoringSearch TiledPlanner::search_of(const Sweeps& sweeps, Bytes room) const {
  return {sweeps, room - room / 16, lasting_.offload_limit - lasting_.offload_limit / 8};
}

/// Enough for the leanest storings, though the model of sweeps is not exact and placement leaves gaps.
Bytes TiledPlanner::host_bytes_for(const Sweeps& sweeps, Bytes offloaded) const {
  return (offloaded + sweeps.port_bytes() + sweeps.need().bytes) / 4 * 5;
}

TiledPlanner::Candidate TiledPlanner::leanest(size_t routine, Bytes room) {
  const Sweeps& sweeps = sweeps_of(routine, least_tile_bytes(routine));
  return {&sweeps, search_of(sweeps, room / 4 * 3).leanest()};
}

const TiledPlanner::Floor& TiledPlanner::floor() {
  if (floor_) return *floor_;
  Floor floor;
  for (size_t routine = step_.routines.size(); routine-- > 0;) {
    const Sweeps& sweeps = sweeps_of(routine, least_tile_bytes(routine));
    if (sweeps.need().bytes > floor.least_arena_bytes) {
      floor.least_arena_bytes = sweeps.need().bytes;
      floor.layer = sweeps.need().layer;
    }
    Bytes room = sweeps.need().bytes;
    Bytes host_bytes = host_bytes_for(sweeps, routine_bytes_[routine]);
    if (host_bytes > lasting_.offload_limit)
      host_bytes = host_bytes_for(sweeps, leanest(routine, room).choice.outcome.host_bytes);
    floor.host_bytes = std::max(floor.host_bytes, host_bytes);
    // What the host cannot take, the device must.
    const bool host_is_of_use = host_bytes_for(sweeps, 0) <= lasting_.offload_limit;
    while (host_bytes > lasting_.offload_limit && room < 2 * routine_bytes_[routine]) {
      room += room / 4 + 1;
      if (host_is_of_use) host_bytes = host_bytes_for(sweeps, leanest(routine, room).choice.outcome.host_bytes);
    }
    floor.arena_bytes = std::max(floor.arena_bytes, room);
    lean_rooms_[routine] = room;
  }
  floor.arena_bytes += lasting_.bytes - lasting_.movable_bytes;
  floor.least_arena_bytes += lasting_.bytes - lasting_.state_bytes;
  floor.host_bytes = std::max(floor.host_bytes, lasting_.state_bytes) + lasting_.state_bytes;
  return floor_.emplace(floor);
}

/// Larger tiles take fewer calls and halos, and smaller ones leave more of the room to what is stored.
TiledPlanner::Shortlist& TiledPlanner::shortlist_of(size_t routine, Bytes room) {
  const auto [known, is_new] = shortlists_.try_emplace({routine, room});
  if (!is_new) return known->second;
  std::vector<Candidate>& candidates = known->second.candidates;
  const Bytes least = least_tile_bytes(routine);
  for (Bytes tile_bytes = std::max(power_of_two_below(std::min(room / 4 + 1, most_tile_bytes)), least);
       tile_bytes >= least; tile_bytes /= 2) {
    const Sweeps& sweeps = sweeps_of(routine, tile_bytes);
    if (sweeps.need().bytes > room) continue;
    const double before = candidates.empty() ? HUGE_VAL : candidates.back().choice.cost;
    if (candidates.emplace_back(Candidate{&sweeps, search_of(sweeps, room).start()}).choice.cost >= before) break;
  }
  std::ranges::stable_sort(candidates, {}, [](const Candidate& own) { return own.choice.cost; });
  candidates.resize(std::min<size_t>(candidates.size(), 2));
  return known->second;
}

size_t TiledPlanner::longest() const { return std::ranges::max_element(routine_bytes_) - routine_bytes_.begin(); }

bool TiledPlanner::fits_with_state(Bytes arena_budget) {
  return arena_budget >= floor().arena_bytes + lasting_.movable_bytes;
}

double TiledPlanner::estimate(Bytes arena_budget) {
  const Bytes room = arena_budget - lasting_.bytes + (fits_with_state(arena_budget) ? 0 : lasting_.movable_bytes);
  return arena_budget < floor().arena_bytes ? HUGE_VAL : shortlist_of(longest(), room).cost();
}

/// Each candidate gets a quarter of the effort, and the better one the rest.
void TiledPlanner::improve(Shortlist& shortlist, Bytes room) const {
  std::vector<Candidate>& candidates = shortlist.candidates;
  if (candidates.empty() || std::exchange(shortlist.is_improved, true)) return;
  const auto anneal = [&](Candidate& own, int quarters) {
    own.choice = search_of(*own.sweeps, room).improved(own.choice, quarters);
  };
  for (Candidate& candidate : candidates) anneal(candidate, 1);
  if (candidates.back().choice.cost < shortlist.cost()) std::swap(candidates.front(), candidates.back());
  anneal(candidates.front(), 2);
}

/// The state is then read and written over the link by the backward pass, and again by the update.
bool TiledPlanner::moves_state(Bytes arena_budget) {
  if (!fits_with_state(arena_budget) || lasting_.movable_bytes == 0) return lasting_.movable_bytes > 0;
  const auto seconds_in = [&](Bytes room) {
    improve(shortlist_of(longest(), room), room);
    return shortlist_of(longest(), room).cost();
  };
  const Bytes room = arena_budget - lasting_.bytes;
  const double reaching = 3 * link_seconds(lasting_.movable_bytes, speeds_);
  // Time falls more slowly than the room grows.
  const double gain = static_cast<double>(lasting_.movable_bytes) / static_cast<double>(room + lasting_.movable_bytes);
  return reaching < gain * seconds_in(room) && seconds_in(room + lasting_.movable_bytes) + reaching < seconds_in(room);
}

/// The pager counts live bytes, but placement leaves gaps. So the limit comes down until the placement fits too.
std::optional<Draft> TiledPlanner::draft(const Candidate& candidate, Bytes room) {
  const Sweeps& sweeps = *candidate.sweeps;
  const TiledRoutine routine(sweeps, candidate.choice.storings, costs_);
  for (Bytes limit = room - room / 100, step = room / 64 + 1;; step += step / 2) {
    Draft draft = routine.draft(limit, candidate.choice.slack, room);
    if (draft.placement.height <= room) {
      const Step own = {step_.target, draft.buffers};
      if (place_on_host(own, draft.routine).height > lasting_.offload_limit) return std::nullopt;
      draft.notes.decisions =
          decisions_of(own, sweeps.routine(), sweeps.problem(), search_of(sweeps, room).fates_under(candidate.choice),
                       lasting_.offload_limit);
      for (Decision& decision : draft.notes.decisions) decision.tiles = sweeps.tiles_of(decision.tensor);
      draft.notes.tile_bytes = sweeps.cuts_any() ? sweeps.tile_bytes() : 0;
      return draft;
    }
    if (limit == 0) return std::nullopt;
    limit = std::max<Bytes>(limit - std::clamp((draft.placement.height - room) / 2, step, 4 * step), 0);
  }
}

std::optional<Plan> TiledPlanner::plan(Bytes arena_budget, Scope scope) {
  const bool is_only_shown = arena_budget < floor().arena_bytes;
  arena_budget = std::max(arena_budget, floor().arena_bytes);
  const bool state_on_host = moves_state(arena_budget);
  const Bytes room = arena_budget - lasting_.bytes + (state_on_host ? lasting_.movable_bytes : 0);
  Shortlist none;
  std::vector<Shortlist*> shortlists;
  for (size_t routine = 0; routine < step_.routines.size(); ++routine)
    shortlists.push_back(is_in(scope, step_, routine) ? &shortlist_of(routine, room) : &none);
  const auto improve_one = [&](int64_t from_last) {  // the largest size takes longest, so it starts first
    if (!is_only_shown) improve(*shortlists[shortlists.size() - 1 - from_last], room);
  };
  Workers(std::min(usable_cores(), std::ssize(shortlists))).for_each(std::ssize(shortlists), improve_one).get();

  std::vector<Draft> drafts;
  for (size_t routine = 0; routine < shortlists.size(); ++routine) {
    if (!is_in(scope, step_, routine)) {
      drafts.push_back({{}, step_.buffers});
      continue;
    }
    const std::vector<Candidate>& candidates = shortlists[routine]->candidates;
    std::optional<Draft> own = candidates.empty() ? std::nullopt : draft(candidates.front(), room);
    if (!own) own = draft(leanest(routine, lean_rooms_[routine]), room);
    if (!own) return std::nullopt;
    drafts.push_back(std::move(*own));
  }
  Plan plan =
      assemble(step_, std::move(drafts), state_on_host ? lasting_.movable_state : std::vector<BufferId>{}, speeds_);
  for (const TrainingPass& pass : plan.step.training)
    plan.notes[static_cast<size_t>(pass.learn)].seconds += link_seconds(pass.images.extent(), speeds_);
  if (scope == Scope::all) validate(plan);
  return plan;
}

}  // namespace snugnet
