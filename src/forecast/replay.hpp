#pragma once

#include <map>

#include "forecast/layer_allocations.hpp"

namespace snugnet {

/// Darknet's own allocations on the device, at their peak over a whole run.
struct DarknetPeak {
  Bytes allocated_bytes = 0;
  Bytes held_bytes = 0;  // the same as the driver rounds them
  std::map<Role, Bytes> by_role;
  std::vector<Bytes> by_layer;
  Bytes pinned_bytes = 0;  // what optimized_memory puts on the host
};

/// Follows Darknet through each cudaMalloc and cudaFree: as it reads the model, starts, and draws sizes.
/// `free_bytes` is what the card has before the first of them.
DarknetPeak replay_darknet(const DarknetOutline& outline, const DarknetRun& run, const Card& card, Appetite appetite,
                           Bytes free_bytes);

/// The values of one image's targets.
int64_t target_values(const DarknetOutline& outline, const DarknetRun& run, const Shape& last_output);

}  // namespace snugnet
