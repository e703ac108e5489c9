#include "plan/planner.hpp"

#include <algorithm>
#include <utility>

#include "base/workers.hpp"
#include "plan/rewrite.hpp"
#include "plan/streams.hpp"
#include "plan/validator.hpp"

namespace snugnet {
namespace {

constexpr Bytes unlimited = INT64_MAX;

/// Spends room that the arena has anyway on letting the weights' stream fall behind.
std::optional<Placement> placement_for_streams(const Routine& routine, const Liveness& liveness, Bytes room) {
  if (routine.forward_calls == 0) return std::nullopt;
  for (const Bytes ceiling : {room / 10 * 9, room / 4 * 3}) {
    Placement placement = place_quickly(lingering(routine, liveness, ceiling), room);
    if (placement.height <= room) return placement;
  }
  return std::nullopt;
}

}  // namespace

Planner::Part::Part(const Step& step, const Routine& source, Costs& costs, const PlannerRules& rules)
    : routine(source), problem(step, source, costs, rules.same_sums), search(problem, rules.host_bytes) {}

Planner::Planner(Step step, Costs& costs, const PlannerRules& rules)
    : step_(std::move(step)), speeds_(costs.speeds(step_.target.precision)), lasting_(step_, speeds_, rules) {
  for (const TrainingPass& pass : step_.training) {
    if (speeds_.has_streams)
      inbox_bytes_ = std::max(inbox_bytes_, round_up(pass.images.extent(), step_.target.alignment));
  }
  for (const Routine& routine : step_.routines) {
    parts_.emplace_back(step_, routine, costs, PlannerRules{lasting_.offload_limit, rules.same_sums});
  }
}

Planner::Layout Planner::lay_out(const Part& part, Fates fates, Bytes limit, Bytes good_enough) const {
  Timeline timeline(part.problem);
  const Outcome outcome = timeline.play(fates, limit);
  Step trial = {step_.target, step_.buffers};
  const Routine routine = rewrite(part.routine, part.problem, timeline.itinerary(), trial);
  return {std::move(fates), limit, place(Liveness(trial, routine, Space::device).lifespans, good_enough),
          outcome.seconds};
}

const Planner::Layout& Planner::fastest(Part& part) {
  if (!part.fastest) part.fastest = lay_out(part, part.problem.fastest_fates(), unlimited, 0);
  return *part.fastest;
}

const Planner::Layout& Planner::leanest(Part& part) {
  if (!part.leanest) part.leanest = lay_out(part, part.search.leanest(), 0, 0);
  return part.leanest->placement.height < fastest(part).placement.height ? *part.leanest : fastest(part);
}

/// Passes at different sizes have the same tensors, so a smaller one rarely needs a search of its own.
void Planner::borrow_leanest(Part& part, const Fates& fates, Bytes room) {
  const std::vector<Problem::Tensor>& tensors = part.problem.tensors;
  const auto is_open = [](Fate fate, const Problem::Tensor& tensor) {
    return std::ranges::count(tensor.options, fate) > 0;
  };
  if (!std::ranges::equal(fates, tensors, is_open)) return;
  const Outcome outcome = Timeline(part.problem).play(fates, 0);
  if (!outcome.possible() || outcome.host_bytes > lasting_.offload_limit) return;
  if (Layout layout = lay_out(part, fates, 0, room); layout.placement.height <= room) part.leanest = std::move(layout);
}

Bytes Planner::fastest_arena_bytes() {
  Bytes height = 0;
  for (Part& part : parts_) height = std::max(height, fastest(part).placement.height);
  return lasting_.bytes + height + inbox_bytes_;
}

Planner::Floor Planner::floor() {
  if (floor_) return *floor_;
  std::vector<Part*> largest_first;
  for (Part& part : parts_) largest_first.push_back(&part);
  std::ranges::stable_sort(largest_first, std::greater{}, [&](Part* part) { return fastest(*part).placement.height; });
  Floor floor;
  for (Part* part : largest_first) {
    if (fastest(*part).placement.height <= floor.arena_bytes) break;
    if (part != largest_first.front()) borrow_leanest(*part, leanest(*largest_first.front()).fates, floor.arena_bytes);
    const Layout& lean = leanest(*part);
    if (lean.placement.height <= floor.arena_bytes) continue;
    Timeline timeline(part->problem);
    timeline.play(lean.fates, lean.limit);
    floor = {lean.placement.height, part->routine.calls[timeline.fullest_task()].layer};
  }
  floor.arena_bytes += lasting_.bytes - lasting_.movable_bytes;
  return floor_.emplace(floor);
}

/// The search counts live bytes, but placement leaves gaps. So the limit comes down until the placement fits too.
std::optional<Planner::Layout> Planner::search_within(const Part& part, Bytes room) const {
  Search search = part.search;  // another thread may search the same part
  const Bytes least_peak = Timeline(part.problem).play(search.leanest(), 0).peak;
  Bytes limit = std::max(room - room / 100, least_peak);
  std::optional<Fates> fates = search.fastest_within(limit);
  bool can_tighten = true;
  for (Bytes step = room / 200 + 1; fates; step *= 3) {
    Layout layout = lay_out(part, *fates, limit, room);
    if (layout.placement.height <= room) return layout;
    if (limit == 0) break;
    limit = std::max<Bytes>(limit - std::max((layout.placement.height - room) / 2, step), 0);
    // Where the peak can fall no further, a lower limit still holds back transfers and workspaces.
    const auto tighter = can_tighten ? search.tightened(*fates, std::max(limit, least_peak)) : std::nullopt;
    can_tighten = tighter && limit > least_peak;
    fates = tighter.value_or(*fates);
  }
  return std::nullopt;
}

std::vector<std::vector<Planner::Layout>> Planner::within(const std::vector<Bytes>& rooms, Scope scope) {
  struct Wanted {
    Part& part;
    Bytes room;
    Layout& layout;
    std::optional<Layout> found;
  };
  std::vector layouts(rooms.size(), std::vector<Layout>(parts_.size()));
  std::vector<Wanted> searches;
  for (size_t choice = 0; choice < rooms.size(); ++choice) {
    for (size_t index = parts_.size(); index-- > 0;) {  // the largest size takes longest, so it starts first
      if (!is_in(scope, step_, index)) continue;
      Part& part = parts_[index];
      const Bytes height = fastest(part).placement.height;
      if (height <= rooms[choice] || height <= floor_room()) {
        layouts[choice][index] = fastest(part);
      } else if (rooms[choice] < floor_room()) {
        layouts[choice][index] = leanest(part);  // this plan will only be shown, so speed is no concern
      } else {
        searches.push_back({part, rooms[choice], layouts[choice][index]});
      }
    }
  }
  if (searches.empty()) return layouts;
  const auto search = [&](int64_t at) { searches[at].found = search_within(searches[at].part, searches[at].room); };
  Workers(std::min(usable_cores(), std::ssize(searches))).for_each(std::ssize(searches), search).get();
  for (auto& [part, room, layout, found] : searches) {
    // The search is greedy, so just above the floor it can do worse than the leanest did.
    const bool beaten = found && part.leanest && part.leanest->seconds < found->seconds;
    layout = found && !(beaten && part.leanest->placement.height <= room) ? std::move(*found) : Layout(leanest(part));
  }
  return layouts;
}

Plan Planner::join(const std::vector<Layout>& layouts, bool state_on_host, bool for_streams) {
  Bytes room = 0;
  for (const Layout& layout : layouts) room = std::max(room, layout.placement.height);
  std::vector<Draft> drafts;
  for (size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    const Layout& layout = layouts[index];
    if (layout.fates.size() < part.problem.tensors.size()) {
      drafts.push_back({{}, step_.buffers});
      continue;
    }
    Timeline timeline(part.problem);
    timeline.play(layout.fates, layout.limit);
    Step trial = {step_.target, step_.buffers};
    Routine routine = rewrite(part.routine, part.problem, timeline.itinerary(), trial);
    const auto roomier =
        for_streams ? placement_for_streams(routine, Liveness(trial, routine, Space::device), room) : std::nullopt;
    drafts.push_back({std::move(routine),
                      std::move(trial.buffers),
                      roomier.value_or(layout.placement),
                      {layout.seconds, fastest(part).seconds,
                       decisions_of(step_, part.routine, part.problem, layout.fates, lasting_.offload_limit)}});
  }
  Plan plan =
      assemble(step_, std::move(drafts), state_on_host ? lasting_.movable_state : std::vector<BufferId>{}, speeds_);
  plan.arena_bytes = lasting_.bytes - (state_on_host ? lasting_.movable_bytes : 0) + room;
  return plan;
}

Plan Planner::plan_without_inbox(Bytes arena_budget, bool for_streams, Scope scope) {
  // Just above the floor the state must move. A little higher, the room that it frees may still pay for reaching it.
  const Bytes room = arena_budget - lasting_.bytes;
  const bool pressed = !lasting_.movable_state.empty() && arena_budget < fastest_arena_bytes() - inbox_bytes_;
  std::vector<Bytes> rooms;
  if (!pressed || room >= floor_room()) rooms.push_back(room);
  if (pressed && room < floor_room() + lasting_.movable_bytes) rooms.push_back(room + lasting_.movable_bytes);

  const std::vector<std::vector<Layout>> layouts = within(rooms, scope);
  Plan plan = join(layouts.front(), rooms.front() > room, for_streams);
  if (rooms.size() > 1) {
    Plan moved = join(layouts.back(), true, for_streams);
    if (iteration_times(moved).seconds < iteration_times(plan).seconds) plan = std::move(moved);
  }
  return plan;
}

void Planner::receive_images(Plan& plan, bool through_inbox) const {
  if (inbox_bytes_ == 0) return;
  if (through_inbox) {
    plan.step.inbox = plan.step.add_vector({Role::input, Lifetime::run}, DataType::uint8, inbox_bytes_);
    plan.offsets.push_back(std::exchange(plan.arena_bytes, plan.arena_bytes + inbox_bytes_));
    return;
  }
  for (const TrainingPass& pass : plan.step.training) {
    plan.notes[static_cast<size_t>(pass.learn)].seconds += link_seconds(pass.images.extent(), speeds_);
  }
}

bool Planner::is_roomy(Bytes arena_budget) {
  const Bytes fastest = fastest_arena_bytes();
  return arena_budget >= fastest || arena_budget - inbox_bytes_ >= (5 * floor().arena_bytes + fastest) / 6;
}

Plan Planner::plan(Bytes arena_budget, Scope scope) {
  const bool roomy = speeds_.has_streams && is_roomy(arena_budget);
  Plan plan = plan_without_inbox(arena_budget - (roomy ? inbox_bytes_ : 0), roomy, scope);
  receive_images(plan, roomy);
  if (scope == Scope::all) validate(plan);
  return plan;
}

Plan make_plan(Step step, Costs& costs) { return Planner(std::move(step), costs, {}).plan(unlimited); }

}  // namespace snugnet
