#include "plan/planner.hpp"

#include <algorithm>
#include <utility>

#include "plan/liveness.hpp"
#include "plan/rewrite.hpp"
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
    if (std::ranges::none_of(tensor.options, recomputes)) continue;
    decision.recompute_seconds = 0;
    for (const int writer : tensor.writers) *decision.recompute_seconds += problem.tasks[writer].ways.front().seconds;
  }
  return decisions;
}

double total_seconds(const Plan& plan) {
  double seconds = 0;
  for (const RoutineNotes& notes : plan.notes) seconds += notes.seconds;
  return seconds;
}

}  // namespace

Planner::Part::Part(const Step& step, const Routine& source, Costs& costs, const PlannerRules& rules)
    : routine(source),
      problem(step, source, costs, rules.same_sums),
      search(problem, rules.host_bytes),
      timeline(problem) {}

Planner::Planner(Step step, Costs& costs, const PlannerRules& rules) : step_(std::move(step)) {
  for (size_t index = 0; index < step_.buffers.size(); ++index) {
    const Buffer& buffer = step_.buffers[index];
    if (buffer.lifetime != Lifetime::run) continue;
    lasting_bytes_ += aligned_size(step_, buffer);
    if (buffer.role != Role::optimiser || buffer.layer == no_layer) continue;
    movable_state_.push_back(static_cast<BufferId>(index));
    movable_state_bytes_ += aligned_size(step_, buffer);
  }
  // Activations are the better use of host memory, so the state may have at most half of it.
  if (costs.speeds(step_.target.precision).link_bytes_per_second == 0 || movable_state_bytes_ > rules.host_bytes / 2) {
    movable_state_.clear();
    movable_state_bytes_ = 0;
  }
  offload_limit_ = rules.host_bytes - movable_state_bytes_;
  for (const Routine& routine : step_.routines) {
    parts_.emplace_back(step_, routine, costs, PlannerRules{offload_limit_, rules.same_sums});
  }
}

Planner::Layout Planner::lay_out(Part& part, Fates fates, Bytes limit, Bytes good_enough) {
  const Outcome outcome = part.timeline.play(fates, limit);
  Step trial = {step_.target, step_.buffers};
  const Routine routine = rewrite(part.routine, part.problem, part.timeline, trial);
  return {std::move(fates), limit, place(Liveness(trial, routine, Space::device).tenancies, good_enough),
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
  const Outcome outcome = part.timeline.play(fates, 0);
  if (!outcome.possible() || outcome.host_bytes > offload_limit_) return;
  if (Layout layout = lay_out(part, fates, 0, room); layout.placement.height <= room) part.leanest = std::move(layout);
}

Bytes Planner::fastest_arena_bytes() {
  Bytes height = 0;
  for (Part& part : parts_) height = std::max(height, fastest(part).placement.height);
  return lasting_bytes_ + height;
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
    part->timeline.play(lean.fates, lean.limit);
    floor = {lean.placement.height, part->routine.calls[part->timeline.fullest_task()].layer};
  }
  floor.arena_bytes += lasting_bytes_ - movable_state_bytes_;
  return floor_.emplace(floor);
}

/// The search counts live bytes, but placement leaves gaps. So the limit comes down until the placement fits too.
Planner::Layout Planner::within(Part& part, Bytes room) {
  if (fastest(part).placement.height <= room) return fastest(part);
  if (room < floor_room()) {
    // This plan will only be shown, so speed is no concern.
    return fastest(part).placement.height <= floor_room() ? fastest(part) : leanest(part);
  }
  const Bytes least_peak = part.timeline.play(part.search.leanest(), 0).peak;
  Bytes limit = std::max(room - room / 100, least_peak);
  std::optional<Fates> fates = part.search.fastest_within(limit);
  bool can_tighten = true;
  for (Bytes step = room / 200 + 1; fates; step *= 3) {
    Layout layout = lay_out(part, *fates, limit, room);
    if (layout.placement.height <= room) return layout;
    if (limit == 0) break;
    limit = std::max<Bytes>(limit - std::max((layout.placement.height - room) / 2, step), 0);
    // Where the peak can fall no further, a lower limit still holds back transfers and workspaces.
    const auto tighter = can_tighten ? part.search.tightened(*fates, std::max(limit, least_peak)) : std::nullopt;
    can_tighten = tighter && limit > least_peak;
    fates = tighter.value_or(*fates);
  }
  return leanest(part);
}

Plan Planner::assemble(Bytes arena_budget, bool state_on_host) {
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
  for (size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    const Layout layout = within(part, arena_budget - device_base);
    part.timeline.play(layout.fates, layout.limit);
    const Routine& routine = step.routines[index] = rewrite(part.routine, part.problem, part.timeline, step);

    plan.offsets.resize(step.buffers.size());
    const Liveness on_device(step, routine, Space::device);
    for (size_t tenant = 0; tenant < on_device.buffers.size(); ++tenant) {
      plan.offsets[index_of(on_device.buffers[tenant])] = device_base + layout.placement.offsets[tenant];
    }
    plan.arena_bytes = std::max(plan.arena_bytes, device_base + layout.placement.height);
    Bytes host_top = host_base;  // all that is offloaded is away at once, so there is nothing to share
    for (const BufferId buffer : Liveness(step, routine, Space::host).buffers) {
      plan.offsets[index_of(buffer)] =
          std::exchange(host_top, host_top + aligned_size(step, step.buffers[index_of(buffer)]));
    }
    plan.host_arena_bytes = std::max(plan.host_arena_bytes, host_top);
    plan.notes.push_back({layout.seconds + seconds_reaching_host(step, routine, part.problem.speeds),
                          fastest(part).seconds,
                          decisions_of(part.routine, part.problem, layout.fates, offload_limit_)});
  }
  return plan;
}

Plan Planner::plan(Bytes arena_budget) {
  const bool state_must_move =
      arena_budget < fastest_arena_bytes() && arena_budget < floor().arena_bytes + movable_state_bytes_;
  Plan plan = assemble(arena_budget, state_must_move);

  // A little above that, the room that the state would free can still be worth more than reaching it costs.
  if (!state_must_move && !movable_state_.empty()) {
    double most_lost = 0;
    for (const RoutineNotes& notes : plan.notes) most_lost = std::max(most_lost, notes.seconds - notes.fastest_seconds);
    if (most_lost > 4 * link_seconds(movable_state_bytes_, parts_.front().problem.speeds)) {
      Plan other = assemble(arena_budget, true);
      if (total_seconds(other) < total_seconds(plan)) plan = std::move(other);
    }
  }
  const std::optional<std::string> fault = find_fault(plan);
  ensure(!fault, "the plan is valid, but " + fault.value_or(""));
  return plan;
}

Plan make_plan(Step step, Costs& costs) { return Planner(std::move(step), costs, {}).plan(unlimited); }

}  // namespace snugnet
