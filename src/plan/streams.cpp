#include "plan/streams.hpp"

#include <algorithm>

namespace snugnet {

StreamId stream_of(const Routine& routine, const Call& call) {
  if (call.timing == Timing::in_order && !routine.branches) return StreamId::main;
  // Independent calls, such as updates, are mostly too small to fill a card.
  return preferred_stream(call.kernel).value_or(static_cast<StreamId>(static_cast<size_t>(call.layer) % stream_count));
}

std::vector<Lifespan> lingering(const Routine& routine, const Liveness& liveness, Bytes ceiling) {
  constexpr int head_start = 12;  // calls: about two layers
  const auto calls = static_cast<int>(routine.calls.size());
  std::vector<Lifespan> lifespans = liveness.lifespans;
  std::vector<Bytes> in_use(calls);
  for (const Lifespan& lifespan : lifespans) {
    for (int time = lifespan.first; time <= lifespan.last; ++time) in_use[time] += lifespan.bytes;
  }
  for (int time = 0; time < calls; ++time) {
    if (stream_of(routine, routine.calls[time]) != StreamId::weights) continue;
    for_each_operand(routine.calls[time], [&](const View& view, Access) {
      const auto found = std::ranges::lower_bound(liveness.buffers, view.buffer);
      if (found == liveness.buffers.end() || *found != view.buffer) return;
      auto& [first, last, bytes] = lifespans[found - liveness.buffers.begin()];
      while (last < std::min(time + head_start, calls - 1) && in_use[last + 1] + bytes <= ceiling)
        in_use[++last] += bytes;
    });
  }
  return lifespans;
}

}  // namespace snugnet
