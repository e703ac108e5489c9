#include "job/fitting.hpp"

#include <algorithm>

#include "graph/edits.hpp"
#include "plan/memory_use.hpp"
#include "plan/streams.hpp"

namespace snugnet {
namespace {

using Count = int64_t (*)(const Routine&);

int64_t launches(const Routine& routine) {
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
      planner_(std::move(steps.fused), device_model_, context.rules) {
  if (steps.plain) plain_planner_ = std::make_unique<Planner>(std::move(*steps.plain), device_model_, context.rules);
  measure_overhead();
}

Fitting Fitting::at_largest_size(Model model, const DeviceContext& context) {
  const std::vector<Size> sizes = model.recipe.training_sizes(model.network.input.size());
  model.network = with_input_size(std::move(model.network), sizes.back());
  model.recipe.multi_scale = {};
  return {training_steps(model, context.target), context, std::ssize(sizes) - 1};
}

Planner& Fitting::leanest() {
  return plain_planner_ && plain_planner_->floor().arena_bytes < planner_.floor().arena_bytes ? *plain_planner_
                                                                                              : planner_;
}

Plan Fitting::plan_within(Planner& planner, Bytes arena_budget) const {
  const bool may_branch = planner.is_roomy(arena_budget - branch_bytes_);
  Plan plan = planner.plan(arena_budget - (may_branch ? branch_bytes_ : 0));
  for (Routine& routine : plan.step.routines) routine.branches = may_branch;
  return plan;
}

Plan Fitting::fastest_within(Bytes arena_budget) {
  if (&leanest() == &planner_ || planner_.is_roomy(arena_budget - branch_bytes_))
    return plan_within(planner_, arena_budget);
  Plan plain = plan_within(*plain_planner_, arena_budget);
  for (size_t routine = 0; routine < plain.notes.size(); ++routine)
    plain.notes[routine].fastest_seconds =
        std::min(plain.notes[routine].fastest_seconds, planner_.fastest_seconds(routine));
  if (arena_budget < planner_.floor().arena_bytes) return plain;
  Plan fused = plan_within(planner_, arena_budget);
  return fused.seconds() < plain.seconds() ? std::move(fused) : std::move(plain);
}

Plan Fitting::plan(Bytes budget) {
  for (;;) {
    Plan plan = fastest_within((budget - most_overhead_) / unit_ * unit_);
    const Bytes needed = overhead(in_all(plan.step, launches) + other_calls_);
    if (needed <= most_overhead_) return plan;
    most_overhead_ = needed;  // the rare plan that more than doubles them
  }
}

Bytes Fitting::likely_bytes(const Plan& plan) const {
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
