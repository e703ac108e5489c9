#include "plan/plan.hpp"

#include <algorithm>

#include "plan/placement.hpp"
#include "plan/validator.hpp"

namespace snugnet {
namespace {

/// The fastest engine whose workspace is in proportion to the kernel's own tensors, or else the most frugal.
Engine choose_engine(const Kernel& kernel, Costs& costs) {
  Bytes allowance = 16 * mebibyte;
  for_each_operand(kernel, [&](const View& view, Access) { allowance += view.extent(); });
  const std::vector<Engine> engines = costs.engines(kernel);
  ensure(!engines.empty(), "every kernel has an engine");
  const auto modest =
      std::ranges::find_if(engines, [&](const Engine& engine) { return engine.workspace <= allowance; });
  return modest != engines.end() ? *modest : std::ranges::min(engines, {}, &Engine::workspace);
}

void choose_engines(Step& step, Costs& costs) {
  for (Routine& routine : step.routines) {
    for (Call& call : routine.calls) {
      const Engine engine = choose_engine(call.kernel, costs);
      call.engine = engine.id;
      if (engine.workspace == 0) continue;
      call.workspace =
          step.add_vector({Role::workspace, Lifetime::local, 0, call.layer}, DataType::uint8, engine.workspace);
    }
  }
}

Bytes aligned_size(const Step& step, const Buffer& buffer) { return round_up(buffer.bytes, step.target.alignment); }

/// The buffers that only this routine uses, and when.
struct Liveness {
  std::vector<BufferId> buffers;
  std::vector<Tenancy> tenancies;
};

Liveness find_liveness(const Step& step, const Routine& routine) {
  std::map<BufferId, Tenancy> found;
  const int last_call = static_cast<int>(routine.calls.size()) - 1;
  for (int time = 0; time <= last_call; ++time) {
    const auto touch = [&](const View& view, Access) {
      const Buffer& buffer = step.buffers[index_of(view.buffer)];
      if (buffer.lifetime == Lifetime::run) return;
      const Tenancy fresh = {buffer.lifetime == Lifetime::input ? 0 : time, time, aligned_size(step, buffer)};
      found.try_emplace(view.buffer, fresh).first->second.last = buffer.lifetime == Lifetime::output ? last_call : time;
    };
    const Call& call = routine.calls[time];
    for_each_operand(call.kernel, touch);
    if (call.workspace) touch(call.workspace, Access::write);
  }
  Liveness liveness;
  for (const auto& [buffer, tenancy] : found) {
    liveness.buffers.push_back(buffer);
    liveness.tenancies.push_back(tenancy);
  }
  return liveness;
}

}  // namespace

Plan make_plan(Step step, Costs& costs) {
  choose_engines(step, costs);
  std::vector<Bytes> offsets(step.buffers.size());

  // What lasts for the whole run lies at the bottom. Routines run one at a time, so they share all that is above.
  Bytes lasting = 0;
  for (size_t index = 0; index < step.buffers.size(); ++index) {
    if (step.buffers[index].lifetime != Lifetime::run) continue;
    offsets[index] = lasting;
    lasting += aligned_size(step, step.buffers[index]);
  }
  Bytes shared = 0;
  for (const Routine& routine : step.routines) {
    const Liveness liveness = find_liveness(step, routine);
    const Placement placement = place(liveness.tenancies);
    for (size_t index = 0; index < liveness.buffers.size(); ++index) {
      offsets[index_of(liveness.buffers[index])] = lasting + placement.offsets[index];
    }
    shared = std::max(shared, placement.height);
  }

  Plan plan = {std::move(step), std::move(offsets), lasting + shared};
  const std::optional<std::string> fault = find_fault(plan);
  ensure(!fault, "the plan is valid, but " + fault.value_or(""));
  return plan;
}

MemoryUse memory_use(const Plan& plan) {
  const Step& step = plan.step;
  MemoryUse use;
  Liveness busiest;
  Peak peak;
  for (const Routine& routine : step.routines) {
    Liveness liveness = find_liveness(step, routine);
    if (const Peak own = find_peak(liveness.tenancies); own.bytes > peak.bytes) {
      peak = own;
      busiest = std::move(liveness);
      use.routine = routine.name;
    }
  }

  std::map<int, Bytes> by_layer;
  const auto count = [&](const Buffer& buffer, bool live) {
    const Bytes bytes = aligned_size(step, buffer);
    if (live || buffer.role != Role::workspace) use.unplanned_bytes += bytes;  // anyone would share the workspace
    if (!live) return;
    use.by_role[buffer.role] += bytes;
    use.live_bytes += bytes;
    if (buffer.layer != no_layer) by_layer[buffer.layer] += bytes;
  };
  for (const Buffer& buffer : step.buffers) {
    if (buffer.lifetime == Lifetime::run) count(buffer, true);
  }
  for (size_t index = 0; index < busiest.buffers.size(); ++index) {
    const Tenancy& tenancy = busiest.tenancies[index];
    count(step.buffers[index_of(busiest.buffers[index])], tenancy.first <= peak.time && peak.time <= tenancy.last);
  }
  for (const auto& [layer, bytes] : by_layer) {
    if (bytes <= use.largest_layer_bytes) continue;
    use.largest_layer = layer;
    use.largest_layer_bytes = bytes;
  }
  return use;
}

}  // namespace snugnet
