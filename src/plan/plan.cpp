#include "plan/plan.hpp"

#include <algorithm>

#include "plan/link.hpp"

namespace snugnet {

std::vector<Decision> decisions_of(const Step& step, const Routine& routine, const Problem& problem, const Fates& fates,
                                   Bytes offload_limit) {
  std::vector<Decision> decisions;
  for (const int index : problem.movable) {
    const Problem::Tensor& tensor = problem.tensors[index];
    if (!tensor.used_backward) continue;
    const std::string_view maker = tensor.writers.empty() ? "" : name_of(routine.calls[tensor.writers.back()].kernel);
    const Buffer& buffer = step.buffers[index_of(tensor.buffer)];
    Decision& decision = decisions.emplace_back(Decision{index, buffer.layer, buffer.bytes, maker, fates[index]});
    if (tensor.bytes <= offload_limit && std::ranges::any_of(tensor.options, offloads))
      decision.transfer_seconds = link_seconds(tensor.bytes, problem.speeds);
    if (std::ranges::any_of(tensor.options, recomputes)) decision.recompute_seconds = problem.recompute_seconds(tensor);
  }
  return decisions;
}

const TrainingPass& heaviest_pass(const Step& step) {
  const TrainingPass* heaviest = &step.training.front();
  for (const TrainingPass& pass : step.training) {
    if (pass.phase == heaviest->phase) heaviest = &pass;
  }
  return *heaviest;
}

bool is_in(Scope scope, const Step& step, size_t routine) {
  if (scope == Scope::all) return true;
  const TrainingPass& pass = heaviest_pass(step);
  return routine == static_cast<size_t>(pass.learn) || routine == static_cast<size_t>(pass.update);
}

RoutineNotes iteration_times(const Plan& plan) {
  if (plan.step.training.empty()) return plan.notes.front();
  const TrainingPass& pass = heaviest_pass(plan.step);
  const RoutineNotes& learn = plan.notes[static_cast<size_t>(pass.learn)];
  const RoutineNotes& update = plan.notes[static_cast<size_t>(pass.update)];
  const auto mini_batches = static_cast<double>(plan.step.subdivisions);
  return {mini_batches * learn.seconds + update.seconds,
          mini_batches * learn.fastest_seconds + update.fastest_seconds,
          {},
          learn.tile_bytes,
          plan.step.subdivisions * learn.link_bytes + update.link_bytes};
}

}  // namespace snugnet
