#pragma once

// What the planner may ask of any kernel. A kernel answers by having the member that is named here, and one without it
// gets the usual answer.

#include <optional>

#include "kernels/kernels.hpp"

namespace snugnet {

using kernel::Slicing;
using kernel::StreamId;

struct Work {
  Bytes bytes = 0;          // that it must read and write, if no cache holds them
  double flops = 0;         // `flops(channel_tile)`; usually too few to count
  double instructions = 0;  // `instructions()`, for arithmetic that is no matrix product; likewise
  int launches = 1;         // `launches`
};

Work work_of(const Kernel& kernel, int64_t channel_tile = 1);

/// `stream()`; usually the main one. Nothing if it is `independent` of the calls round it, so that any will do.
std::optional<StreamId> preferred_stream(const Kernel& kernel);

/// The kernel that computes the same tensor again and changes nothing else, if there is one. `replay()` leaves out the
/// outputs that only a first run writes. A kernel that `runs_once` has none.
std::optional<Kernel> replay_of(const Kernel& kernel);

/// `slicing()`. Nothing for a kernel that takes only the whole mini-batch.
std::optional<Slicing> slicing_of(const Kernel& kernel);

/// Slice number `slice` of that many equal ones, by `slice(first_image, images)`. Nothing if there are no such slices,
/// or they would be misaligned.
std::optional<Kernel> slice_of(const Kernel& kernel, int64_t slice, int64_t slices);

/// The kernel that moves a buffer between the device and the host.
Kernel transfer(const View& from, const View& to, bool to_host);

}  // namespace snugnet
