#pragma once

#include <vector>

#include "kernels/traits.hpp"

namespace snugnet {

/// One way in which a backend can run a kernel.
struct Engine {
  int id = 0;
  Bytes workspace = 0;
  bool fallback = false;  // it runs anything, but many times more slowly than the device could
};

/// What a device sustains, in one precision.
struct Speeds {
  double flops = 0;
  double memory_bytes_per_second = 0;
  double link_bytes_per_second = 0;  // to and from the host; 0: there is nowhere to offload to
  double launch_seconds = 0;
  int64_t channel_tile = 1;                    // a convolution with fewer channels takes as long as one with this many
  bool has_streams = false;                    // calls and uploads can run side by side
  double instructions_per_second = flops / 2;  // on single values, outside matrix products
};

/// What the planner needs to know of a device. The answers never vary, so that `plan` and `train` agree.
class Costs {
 public:
  virtual ~Costs() = default;

  /// At least one engine, the fastest first. Each later one needs less workspace.
  virtual std::vector<Engine> engines(const Kernel& kernel) = 0;

  virtual Speeds speeds(DataType precision) const = 0;
};

/// A roofline estimate of the kernel's time on its fastest engine.
double estimate_seconds(const Kernel& kernel, const Speeds& speeds);

}  // namespace snugnet
