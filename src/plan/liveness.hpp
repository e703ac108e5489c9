#pragma once

#include "plan/placement.hpp"
#include "step/step.hpp"

namespace snugnet {

/// The buffers of one space that only this routine uses, and when. Sizes are rounded to the target's alignment.
struct Liveness {
  Liveness(const Step& step, const Routine& routine, Space space);

  std::vector<BufferId> buffers;  // in rising order
  std::vector<Lifespan> lifespans;
};

inline Bytes aligned_size(const Step& step, const Buffer& buffer) {
  return round_up(buffer.bytes, step.target.alignment);
}

}  // namespace snugnet
