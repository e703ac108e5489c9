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

double link_seconds(Bytes bytes, const Speeds& speeds) {
  return static_cast<double>(bytes) / speeds.link_bytes_per_second;
}

/// Kernels reach lasting buffers on the host over the link, and wait for it.
double seconds_reaching_host(const Step& step, const Routine& routine, const Speeds& speeds) {
  double seconds = 0;
  for (const Call& call : routine.calls) {
    for_each_operand(call.kernel, [&](const View& view, Access) {
      const Buffer& buffer = step.buffers[index_of(view.buffer)];
      if (buffer.space == Space::host && buffer.lifetime == Lifetime::run)
        seconds += 1.5 * link_seconds(view.extent(), speeds);
    });
  }
  return seconds;
}

std::vector<Decision> decisions_of(const Routine& routine, const Problem& problem, const Fates& fates,
                                   Bytes offload_limit) {
  std::vector<Decision> decisions;
  for (const int index : problem.movable) {
    const Problem::Tensor& tensor = problem.tensors[index];
    if (!tensor.used_backward) continue;
    const std::string_view maker = tensor.writers.empty() ? "" : name_of(routine.calls[tensor.writers.back()].kernel);
    Decision& decision = decisions.emplace_back(Decision{tensor.buffer, maker, fates[index]});
    if (tensor.bytes <= offload_limit && std::ranges::any_of(tensor.options, offloads))
      decision.transfer_seconds = link_seconds(tensor.bytes, problem.speeds);
    if (std::ranges::any_of(tensor.options, recomputes)) decision.recompute_seconds = problem.recompute_seconds(tensor);
  }
  return decisions;
}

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
    : step_(std::move(step)), speeds_(costs.speeds(step_.target.precision)) {
  for (const TrainingPass& pass : step_.training) {
    if (speeds_.has_streams)
      inbox_bytes_ = std::max(inbox_bytes_, round_up(pass.images.extent(), step_.target.alignment));
  }
  for (size_t index = 0; index < step_.buffers.size(); ++index) {
    const Buffer& buffer = step_.buffers[index];
    if (buffer.lifetime != Lifetime::run) continue;
    lasting_bytes_ += aligned_size(step_, buffer);
    if (buffer.role != Role::optimiser || buffer.layer == no_layer) continue;
    movable_state_.push_back(static_cast<BufferId>(index));
    movable_state_bytes_ += aligned_size(step_, buffer);
  }
  // Activations are the better use of host memory, so the state may have at most half of it.
  if (speeds_.link_bytes_per_second == 0 || rules.shared || movable_state_bytes_ > rules.host_bytes / 2) {
    movable_state_.clear();
    movable_state_bytes_ = 0;
  }
  offload_limit_ = rules.host_bytes - movable_state_bytes_;
  for (const Routine& routine : step_.routines) {
    parts_.emplace_back(step_, routine, costs, PlannerRules{offload_limit_, rules.same_sums});
  }
}

Planner::Layout Planner::lay_out(const Part& part, Fates fates, Bytes limit, Bytes good_enough) const {
  Timeline timeline(part.problem);
  const Outcome outcome = timeline.play(fates, limit);
  Step trial = {step_.target, step_.buffers};
  const Routine routine = rewrite(part.routine, part.problem, timeline, trial);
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
  if (!outcome.possible() || outcome.host_bytes > offload_limit_) return;
  if (Layout layout = lay_out(part, fates, 0, room); layout.placement.height <= room) part.leanest = std::move(layout);
}

Bytes Planner::fastest_arena_bytes() {
  Bytes height = 0;
  for (Part& part : parts_) height = std::max(height, fastest(part).placement.height);
  return lasting_bytes_ + height + inbox_bytes_;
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
  floor.arena_bytes += lasting_bytes_ - movable_state_bytes_;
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

std::vector<std::vector<Planner::Layout>> Planner::within(const std::vector<Bytes>& rooms) {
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

Plan Planner::assemble(const std::vector<Layout>& layouts, bool state_on_host, bool for_streams) {
  Plan plan = {step_};
  Step& step = plan.step;
  if (state_on_host) {
    for (const BufferId buffer : movable_state_) step.buffers[index_of(buffer)].space = Space::host;
  }

  // What lasts for the whole run lies at the bottom. Routines run one at a time, so they share all that is above.
  for (const Buffer& buffer : step.buffers) {
    Bytes& top = buffer.space == Space::host ? plan.host_arena_bytes : plan.arena_bytes;
    plan.offsets.push_back(top);
    if (buffer.lifetime == Lifetime::run) top += aligned_size(step, buffer);
  }
  const Bytes device_base = plan.arena_bytes;
  const Bytes host_base = plan.host_arena_bytes;
  Bytes room = 0;
  for (const Layout& layout : layouts) room = std::max(room, layout.placement.height);
  plan.arena_bytes += room;
  for (size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    const Layout& layout = layouts[index];
    Timeline timeline(part.problem);
    timeline.play(layout.fates, layout.limit);
    const Routine& routine = step.routines[index] = rewrite(part.routine, part.problem, timeline, step);

    plan.offsets.resize(step.buffers.size());
    const Liveness on_device(step, routine, Space::device);
    const auto roomier = for_streams ? placement_for_streams(routine, on_device, room) : std::nullopt;
    const Placement& placement = roomier ? *roomier : layout.placement;
    for (size_t tenant = 0; tenant < on_device.buffers.size(); ++tenant) {
      plan.offsets[index_of(on_device.buffers[tenant])] = device_base + placement.offsets[tenant];
    }
    Bytes host_top = host_base;  // all that is offloaded is away at once, so there is nothing to share
    for (const BufferId buffer : Liveness(step, routine, Space::host).buffers) {
      plan.offsets[index_of(buffer)] =
          std::exchange(host_top, host_top + aligned_size(step, step.buffers[index_of(buffer)]));
    }
    plan.host_arena_bytes = std::max(plan.host_arena_bytes, host_top);
    plan.notes.push_back({layout.seconds + seconds_reaching_host(step, routine, speeds_), fastest(part).seconds,
                          decisions_of(part.routine, part.problem, layout.fates, offload_limit_)});
  }
  return plan;
}

Plan Planner::plan_without_inbox(Bytes arena_budget, bool for_streams) {
  // Just above the floor the state must move. A little higher, the room that it frees may still pay for reaching it.
  const Bytes room = arena_budget - lasting_bytes_;
  const bool pressed = !movable_state_.empty() && arena_budget < fastest_arena_bytes() - inbox_bytes_;
  std::vector<Bytes> rooms;
  if (!pressed || room >= floor_room()) rooms.push_back(room);
  if (pressed && room < floor_room() + movable_state_bytes_) rooms.push_back(room + movable_state_bytes_);

  const std::vector<std::vector<Layout>> layouts = within(rooms);
  Plan plan = assemble(layouts.front(), rooms.front() > room, for_streams);
  if (rooms.size() > 1) {
    Plan moved = assemble(layouts.back(), true, for_streams);
    if (moved.seconds() < plan.seconds()) plan = std::move(moved);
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

Plan Planner::plan(Bytes arena_budget) {
  const bool roomy = speeds_.has_streams && is_roomy(arena_budget);
  Plan plan = plan_without_inbox(arena_budget - (roomy ? inbox_bytes_ : 0), roomy);
  receive_images(plan, roomy);
  const std::optional<std::string> fault = find_fault(plan);
  ensure(!fault, "the plan is valid, but " + fault.value_or(""));
  return plan;
}

Plan make_plan(Step step, Costs& costs) { return Planner(std::move(step), costs, {}).plan(unlimited); }

}  // namespace snugnet
