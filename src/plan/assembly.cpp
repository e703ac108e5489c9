#include "plan/assembly.hpp"

#include <algorithm>

#include "plan/link.hpp"
#include "plan/liveness.hpp"

namespace snugnet {
namespace {

/// Gives the draft's own buffers their numbers in the step, which began with `shared` of them.
void adopt_buffers(Step& step, size_t shared, Draft& draft) {
  const size_t shift = step.buffers.size() - shared;
  const auto renumber = [&](View& view, Access) {
    const size_t index = index_of(view.buffer);
    if (index >= shared) view.buffer = static_cast<BufferId>(index + shift);
    if (index < shared && draft.buffers[index].space == Space::host) step.buffers[index].space = Space::host;
  };
  for (Call& call : draft.routine.calls) {
    for_each_operand(call.kernel, renumber);
    if (call.workspace) renumber(call.workspace, Access::write);
  }
  step.buffers.insert(step.buffers.end(), draft.buffers.begin() + static_cast<ptrdiff_t>(shared), draft.buffers.end());
}

Bytes busier_direction(const Step& step, const Routine& routine) {
  Bytes in = 0;
  Bytes out = 0;
  for (const Call& call : routine.calls) {
    if (call.timing == Timing::finish) continue;
    for_each_operand(call.kernel, [&](const View& view, Access access) {
      if (step.buffers[index_of(view.buffer)].space != Space::host) return;
      in += access != Access::write ? view.extent() : 0;
      out += access != Access::read ? view.extent() : 0;
    });
  }
  return std::max(in, out);
}

}  // namespace

Lasting::Lasting(const Step& step, const Speeds& speeds, const PlannerRules& rules) {
  for (size_t index = 0; index < step.buffers.size(); ++index) {
    const Buffer& buffer = step.buffers[index];
    if (buffer.lifetime != Lifetime::run) continue;
    bytes += aligned_size(step, buffer);
    if (buffer.role != Role::optimiser || buffer.layer == no_layer) continue;
    movable_state.push_back(static_cast<BufferId>(index));
    movable_bytes += aligned_size(step, buffer);
  }
  if (speeds.link_bytes_per_second > 0 && !rules.shared) state_bytes = movable_bytes;
  // Activations are the better use of host memory, so the state may have at most half of it.
  if (state_bytes == 0 || state_bytes > rules.host_bytes / 2) {
    movable_state.clear();
    movable_bytes = 0;
  }
  offload_limit = rules.host_bytes - movable_bytes;
}

Placement place_on_host(const Step& step, const Routine& routine) {
  const std::vector<Lifespan> lifespans = Liveness(step, routine, Space::host).lifespans;
  return place_quickly(lifespans, find_peak(lifespans).bytes / 20 * 21);
}

double seconds_reaching(const std::vector<Buffer>& buffers, const Call& call, const Speeds& speeds) {
  double seconds = 0;
  for_each_operand(call.kernel, [&](const View& view, Access) {
    if (call.timing == Timing::in_order && buffers[index_of(view.buffer)].space == Space::host)
      seconds += 1.5 * link_seconds(view.extent(), speeds);
  });
  return seconds;
}

Plan assemble(const Step& step, std::vector<Draft> drafts, std::span<const BufferId> on_host, const Speeds& speeds) {
  Plan plan = {step};
  std::vector<Buffer>& buffers = plan.step.buffers;
  for (const BufferId buffer : on_host) buffers[index_of(buffer)].space = Space::host;
  for (Draft& draft : drafts) adopt_buffers(plan.step, step.buffers.size(), draft);

  // What lasts for the whole run lies at the bottom. Routines run one at a time, so they share all that is above.
  std::map<Space, Bytes> bases;
  for (const Buffer& buffer : buffers) {
    plan.offsets.push_back(bases[buffer.space]);
    if (buffer.lifetime == Lifetime::run) bases[buffer.space] += aligned_size(step, buffer);
  }
  for (size_t index = 0; index < drafts.size(); ++index) {
    const Routine& routine = plan.step.routines[index] = std::move(drafts[index].routine);
    const auto settle = [&](Space space, const Placement& placement, Bytes& arena_bytes) {
      const std::vector<BufferId> tenants = Liveness(plan.step, routine, space).buffers;
      for (size_t tenant = 0; tenant < tenants.size(); ++tenant)
        plan.offsets[index_of(tenants[tenant])] = bases[space] + placement.offsets[tenant];
      arena_bytes = std::max(arena_bytes, bases[space] + placement.height);
    };
    settle(Space::device, drafts[index].placement, plan.arena_bytes);
    settle(Space::host, place_on_host(plan.step, routine), plan.host_arena_bytes);

    RoutineNotes& notes = plan.notes.emplace_back(std::move(drafts[index].notes));
    for (const Call& call : routine.calls) notes.seconds += seconds_reaching(buffers, call, speeds);
    notes.link_bytes = busier_direction(plan.step, routine);
  }
  return plan;
}

}  // namespace snugnet
