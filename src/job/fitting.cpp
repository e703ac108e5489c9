#include "job/fitting.hpp"

#include <algorithm>
#include <cmath>

#include "cards/card_costs.hpp"
#include "graph/edits.hpp"
#include "job/rungs.hpp"
#include "plan/memory_use.hpp"
#include "plan/streams.hpp"

namespace snugnet {
namespace {

using Count = int64_t (*)(const Routine&);

int64_t launches(const Routine& routine) {
  if (!routine.captured) return 0;
  return std::ranges::count_if(routine.calls, [](const Call& call) { return call.timing != Timing::finish; });
}

int64_t branches(const Routine& routine) {
  return std::ranges::count_if(routine.calls,
                               [&](const Call& call) { return stream_of(routine, call) != StreamId::main; });
}

int64_t in_all(const Step& step, Count count) {
  int64_t total = 0;
  for (const Routine& routine : step.routines) total += count(routine);
  return total;
}

int64_t in_learning(const Step& step, Count count) {
  int64_t total = 0;
  for (const TrainingPass& pass : step.training) total += count(step.routines[static_cast<size_t>(pass.learn)]);
  return total;
}

/// Then even slices of the mini-batch leave a convolution to the fallback, which is far slower than tiles.
bool has_image_too_large_for_cudnn(const Step& step) {
  const auto is_too_large = [](const Call& call) {
    const auto* convolve = std::get_if<kernel::Convolve>(&call.kernel);
    return convolve != nullptr && too_large_for_cudnn(convolve->slice(0, 1));
  };
  return std::ranges::any_of(step.routines,
                             [&](const Routine& own) { return std::ranges::any_of(own.calls, is_too_large); });
}

/// As if it had no such limit.
double roofline_seconds(const Routine& routine, const Speeds& speeds) {
  double seconds = 0;
  for (const Call& call : routine.calls) seconds += estimate_seconds(call.kernel, speeds);
  return seconds;
}

/// Ranks compile each training pass twice.
int64_t other_passes(const DeviceContext& context, int64_t other_sizes) {
  return context.rules.shared ? 2 * other_sizes + 1 : other_sizes;
}

}  // namespace

Steps::Steps(const Target& target, const std::function<Step(const Target&)>& lower) : fused(lower(target)) {
  if (!target.fuses) return;
  Target unfused = target;
  unfused.fuses = {};
  plain = lower(unfused);
}

Steps training_steps(const Model& model, const Target& target) {
  return {target, [&](const Target& own) { return training_step(model, own); }};
}

Steps inference_steps(const Network& network, int64_t images, const Target& target) {
  return {target, [&](const Target& own) { return inference_step(network, images, own); }};
}

Fitting::Fitting(Steps steps, const DeviceContext& context, int64_t other_sizes)
    : device_model_(*context.device_model),
      exchange_bytes_(context.exchange_bytes()),
      opening_bytes_(device_model_.capacity_bytes() < device_model_.device().opening_bytes
                         ? device_model_.device().opening_bytes
                         : 0),
      unit_(device_model_.device().allocation_unit),
      unplanned_(unplanned_bytes(steps.longest())),
      other_calls_(other_passes(context, other_sizes) * in_learning(steps.longest(), launches)),
      calls_(in_all(steps.longest(), launches)),
      branch_bytes_(round_up(device_model_.device().branch_bytes *
                                 (in_all(steps.longest(), branches) +
                                  other_passes(context, other_sizes) * in_learning(steps.longest(), branches)),
                             unit_)),
      planner_(std::make_unique<Planner>(std::move(steps.fused), device_model_, context.rules)),
      same_sums_(context.rules.same_sums),
      outgrows_cudnn_(has_image_too_large_for_cudnn(planner_->step())) {
  if (steps.plain) plain_planner_ = std::make_unique<Planner>(std::move(*steps.plain), device_model_, context.rules);
  if (device_model_.speeds(context.target.precision).link_bytes_per_second > 0) {
    tilers_.reserve(2);
    tilers_.emplace_back(planner_->step(), device_model_, context.rules);
    if (plain_planner_) tilers_.emplace_back(plain_planner_->step(), device_model_, context.rules);
  }
  measure_overhead();
}

Fitting Fitting::at_largest_size(Model model, const DeviceContext& context) {
  const std::vector<Size> sizes = model.recipe.training_sizes(model.network.input.size());
  model.network = with_input_size(std::move(model.network), sizes.back());
  model.recipe.multi_scale = {};
  return {training_steps(model, context.target), context, std::ssize(sizes) - 1};
}

Planner& Fitting::leanest() {
  return plain_planner_ && plain_planner_->floor().arena_bytes < planner_->floor().arena_bytes ? *plain_planner_
                                                                                               : *planner_;
}

Plan Fitting::plan_within(Planner& planner, Bytes arena_budget, Scope scope) const {
  const bool may_branch = planner.is_roomy(arena_budget - branch_bytes_);
  Plan plan = planner.plan(arena_budget - (may_branch ? branch_bytes_ : 0), scope);
  for (Routine& routine : plan.step.routines) routine.branches = may_branch;
  return plan;
}

Plan Fitting::untiled(Bytes arena_budget, Scope scope) {
  if (&leanest() == planner_.get() || planner_->is_roomy(arena_budget - branch_bytes_))
    return plan_within(*planner_, arena_budget, scope);
  Plan plain = plan_within(*plain_planner_, arena_budget, scope);
  for (size_t routine = 0; routine < plain.notes.size(); ++routine)
    plain.notes[routine].fastest_seconds =
        std::min(plain.notes[routine].fastest_seconds, planner_->fastest_seconds(routine));
  if (arena_budget < planner_->floor().arena_bytes) return plain;
  Plan fused = plan_within(*planner_, arena_budget, scope);
  return iteration_times(fused).seconds < iteration_times(plain).seconds ? std::move(fused) : std::move(plain);
}

bool Fitting::tiles_go_lower() {
  return !tilers_.empty() && !same_sums_ && !tiles_failed_ &&
         tilers_.back().floor().arena_bytes < leanest().floor().arena_bytes;
}

std::optional<Fitting::TiledFloor> Fitting::floor_out_of_reach() {
  if (tilers_.empty()) return std::nullopt;
  const TiledPlanner::Floor& floor = tilers_.back().floor();
  if (tiles_failed_ || bound(floor.least_arena_bytes) >= floor_bytes()) return std::nullopt;
  return TiledFloor{bound(floor.least_arena_bytes), floor.arena_bytes > floor.least_arena_bytes ? floor.host_bytes : 0};
}

bool Fitting::must_tile(Bytes arena_budget) {
  return (outgrows_cudnn_ || arena_budget < leanest().floor().arena_bytes) && tiles_go_lower();
}

Planner::Floor Fitting::floor() {
  if (!tiles_go_lower()) return leanest().floor();
  return {tilers_.back().floor().arena_bytes, tilers_.back().floor().layer};
}

std::optional<Plan> Fitting::in_tiles(Bytes arena_budget, Scope scope, double rival_seconds) {
  TiledPlanner& plain = tilers_.back();
  TiledPlanner& best = tilers_.front().estimate(arena_budget) < plain.estimate(arena_budget) ? tilers_.front() : plain;
  if (best.estimate(arena_budget) > 1.4 * rival_seconds) return std::nullopt;
  std::optional<Plan> plan = best.plan(arena_budget, scope);
  if (!plan && &best != &plain) plan = plain.plan(arena_budget, scope);
  if (!plan) return plan;
  for (size_t routine = 0; routine < plan->notes.size(); ++routine) {
    const Step& step = planner_->step();
    plan->notes[routine].fastest_seconds =
        outgrows_cudnn_ ? roofline_seconds(step.routines[routine], device_model_.speeds(step.target.precision))
                        : planner_->fastest_seconds(routine);
  }
  // Tiles keep the device busy enough without graphs, which would take more memory than is allowed for.
  while (in_all(plan->step, launches) > 2 * calls_)
    std::ranges::max_element(plan->step.routines, {}, launches)->captured = false;
  return plan;
}

Fitting::Found Fitting::fastest_within(Bytes arena_budget, Scope scope) {
  if (must_tile(arena_budget)) {
    std::optional<Plan> tiled = in_tiles(arena_budget, scope, HUGE_VAL);
    return tiled ? Found{std::move(*tiled), true} : Found{untiled(arena_budget, scope)};
  }
  Found whole = {untiled(arena_budget, scope)};
  const RoutineNotes times = iteration_times(whole.plan);
  constexpr double least_slowdown_in_tiles = 1.25;
  if (times.slowdown() < least_slowdown_in_tiles || !tiles_go_lower()) return whole;
  const double of_a_pass = times.seconds / static_cast<double>(whole.plan.step.subdivisions);
  std::optional<Plan> tiled = in_tiles(arena_budget, scope, of_a_pass);
  if (!tiled || iteration_times(*tiled).seconds >= times.seconds) return whole;
  return {std::move(*tiled), true};
}

Plan Fitting::best_rung_within(Bytes arena_budget) {
  tiles_failed_ = false;
  const Bytes fastest = planner_->fastest_arena_bytes() + branch_bytes_;
  if (arena_budget >= fastest && !must_tile(arena_budget)) return untiled(arena_budget, Scope::all);
  arena_budget = std::min(arena_budget, fastest);
  const Step& step = planner_->step();
  const Scope scope = step.training.size() > 1 ? Scope::heaviest_pass : Scope::all;
  // Below the floor such a plan is only shown.
  if (arena_budget < floor().arena_bytes)
    return fastest_within(arena_budget, tiles_go_lower() ? scope : Scope::all).plan;

  Rungs rungs = {planner_->fixed_bytes(), floor().arena_bytes, leanest().floor().arena_bytes, fastest};
  for (const Routine& routine : step.routines) rungs.calls = std::max(rungs.calls, routine.calls.size());
  std::map<Bytes, Found> found;
  const auto at = [&](Bytes rung) -> Found& {
    return found.contains(rung) ? found.at(rung) : found.emplace(rung, fastest_within(rung, scope)).first->second;
  };
  const Bytes rung = rungs.best_for(arena_budget, [&](Bytes own) {
    return at(own).plan.arena_bytes <= own ? iteration_times(at(own).plan).seconds : HUGE_VAL;
  });
  Found& best = at(rung);
  if (scope != Scope::all) {
    std::optional<Plan> tiled = best.is_tiled ? in_tiles(rung, Scope::all, HUGE_VAL) : std::nullopt;
    best.plan = tiled ? std::move(*tiled) : untiled(rung, Scope::all);
  }
  tiles_failed_ = best.plan.arena_bytes > arena_budget;
  return std::move(best.plan);
}

Plan Fitting::plan(Bytes budget) {
  for (;;) {
    Plan plan = best_rung_within((budget - most_overhead_) / unit_ * unit_);
    const Bytes needed = overhead(in_all(plan.step, launches) + other_calls_);
    if (needed <= most_overhead_) return plan;
    most_overhead_ = needed;  // the rare plan that more than doubles them
  }
}

Bytes Fitting::likely_bytes(const Plan& plan) const {
  if (!std::ranges::all_of(plan.step.routines, &Routine::captured)) return most_bytes(plan);  // queues take memory too
  return round_up(plan.arena_bytes, unit_) + overhead(in_all(plan.step, launches) + other_calls_) +
         branch_bytes_of(plan);
}

Bytes Fitting::unplanned_arena_bytes(const Plan& plan) const {
  Bytes workspace = 0;
  for (const Routine& routine : plan.step.routines) {
    for (const Call& call : routine.calls)
      workspace = std::max(workspace, call.workspace ? call.workspace.extent() : 0);
  }
  return unplanned_ + workspace;
}

}  // namespace snugnet
