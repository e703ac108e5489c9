#include "plan/costs.hpp"

#include <algorithm>

namespace snugnet {

double estimate_seconds(const Kernel& kernel, const Speeds& speeds) {
  const auto [bytes, flops, instructions, launches] = work_of(kernel, speeds.channel_tile);
  // The shorter of the two never hides completely behind the longer.
  const auto [shorter, longer] = std::minmax({flops / speeds.flops + instructions / speeds.instructions_per_second,
                                              static_cast<double>(bytes) / speeds.memory_bytes_per_second});
  return launches * speeds.launch_seconds + longer + 0.3 * shorter;
}

}  // namespace snugnet
