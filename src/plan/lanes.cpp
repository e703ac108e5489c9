#include "plan/lanes.hpp"

#include <algorithm>

namespace snugnet {

Lane lane_of(const Routine& routine, const Call& call) {
  const Kernel& kernel = call.kernel;
  if (call.timing != Timing::in_order) return std::get<kernel::Copy>(kernel).to_host ? Lane::outbound : Lane::inbound;
  if (!routine.branches) return Lane::main;
  // Updates are independent of each other, and most are too small to fill a card.
  if (std::holds_alternative<kernel::Update>(kernel) || std::holds_alternative<kernel::Adapt>(kernel) ||
      std::holds_alternative<kernel::Blend>(kernel))
    return static_cast<Lane>(static_cast<size_t>(call.layer) % lane_count);
  const auto* convolve = std::get_if<kernel::Convolve>(&kernel);
  const bool for_weights = std::holds_alternative<kernel::Accumulate>(kernel) ||
                           (convolve != nullptr && convolve->direction == kernel::Direction::kernel_gradient);
  return for_weights ? Lane::weights : Lane::main;
}

std::vector<Tenancy> lingering(const Routine& routine, const Liveness& liveness, Bytes ceiling) {
  constexpr int head_start = 8;  // calls: about two layers
  const auto calls = static_cast<int>(routine.calls.size());
  std::vector<Tenancy> tenancies = liveness.tenancies;
  std::vector<Bytes> in_use(calls);
  for (const Tenancy& tenancy : tenancies) {
    for (int time = tenancy.first; time <= tenancy.last; ++time) in_use[time] += tenancy.bytes;
  }
  for (int time = 0; time < calls; ++time) {
    if (lane_of(routine, routine.calls[time]) != Lane::weights) continue;
    for_each_operand(routine.calls[time], [&](const View& view, Access) {
      const auto found = std::ranges::lower_bound(liveness.buffers, view.buffer);
      if (found == liveness.buffers.end() || *found != view.buffer) return;
      auto& [first, last, bytes] = tenancies[found - liveness.buffers.begin()];
      while (last < std::min(time + head_start, calls - 1) && in_use[last + 1] + bytes <= ceiling)
        in_use[++last] += bytes;
    });
  }
  return tenancies;
}

}  // namespace snugnet
