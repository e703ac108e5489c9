#include "plan/memory_use.hpp"

#include <algorithm>

#include "plan/liveness.hpp"

namespace snugnet {
namespace {

void count(const Step& step, const Buffer& buffer, MemoryUse& use) {
  use.by_role[buffer.role] += aligned_size(step, buffer);
  use.live_bytes += aligned_size(step, buffer);
}

MemoryUse lasting_use(const Step& step) {
  MemoryUse use;
  for (const Buffer& buffer : step.buffers) {
    if (buffer.lifetime == Lifetime::run && buffer.space == Space::device) count(step, buffer, use);
  }
  return use;
}

MemoryUse use_at(const Step& step, const Liveness& liveness, int time, MemoryUse lasting) {
  for (size_t index = 0; index < liveness.buffers.size(); ++index) {
    const Lifespan& lifespan = liveness.lifespans[index];
    if (lifespan.first <= time && time <= lifespan.last)
      count(step, step.buffers[index_of(liveness.buffers[index])], lasting);
  }
  return lasting;
}

}  // namespace

MemoryUse memory_use(const Plan& plan) {
  const Step& step = plan.step;
  const MemoryUse lasting = lasting_use(step);
  MemoryUse most = lasting;
  for (const Routine& routine : step.routines) {
    const Liveness liveness(step, routine, Space::device);
    const MemoryUse use = use_at(step, liveness, find_peak(liveness.lifespans).time, lasting);
    if (use.live_bytes > most.live_bytes) most = use;
  }
  return most;
}

std::vector<MemoryUse> memory_over(const Step& step, const Routine& routine) {
  const MemoryUse lasting = lasting_use(step);
  const Liveness liveness(step, routine, Space::device);
  std::vector<MemoryUse> uses(routine.calls.size(), lasting);
  for (size_t index = 0; index < liveness.buffers.size(); ++index) {
    for (int time = liveness.lifespans[index].first; time <= liveness.lifespans[index].last; ++time)
      count(step, step.buffers[index_of(liveness.buffers[index])], uses[time]);
  }
  return uses;
}

Bytes unplanned_bytes(const Step& step) {
  Bytes largest = 0;
  for (const Routine& routine : step.routines) {
    Bytes total = 0;
    for (const Lifespan& lifespan : Liveness(step, routine, Space::device).lifespans) total += lifespan.bytes;
    largest = std::max(largest, total);
  }
  return lasting_use(step).live_bytes + largest;
}

}  // namespace snugnet
