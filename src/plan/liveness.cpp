#include "plan/liveness.hpp"

#include <map>

namespace snugnet {

Liveness::Liveness(const Step& step, const Routine& routine, Space space) {
  std::map<BufferId, Lifespan> found;
  const int last_call = static_cast<int>(routine.calls.size()) - 1;
  for (int time = 0; time <= last_call; ++time) {
    const auto touch = [&](const View& view, Access) {
      const Buffer& buffer = step.buffers[index_of(view.buffer)];
      if (buffer.lifetime == Lifetime::run || buffer.space != space) return;
      const Lifespan fresh = {buffer.lifetime == Lifetime::input ? 0 : time, time, aligned_size(step, buffer)};
      found.try_emplace(view.buffer, fresh).first->second.last = buffer.lifetime == Lifetime::output ? last_call : time;
    };
    for_each_operand(routine.calls[time], touch);
  }
  for (const auto& [buffer, lifespan] : found) {
    buffers.push_back(buffer);
    lifespans.push_back(lifespan);
  }
}

}  // namespace snugnet
