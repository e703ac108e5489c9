#pragma once

#include "kernels/traits.hpp"
#include "plan/liveness.hpp"

namespace snugnet {

inline constexpr size_t stream_count = 4;

StreamId stream_of(const Routine& routine, const Call& call);

/// The same lifespans, but those of the weights' stream last a little longer while the bytes in use stay within
/// `ceiling`. Otherwise the main stream would take their memory at once, and so have to wait.
std::vector<Lifespan> lingering(const Routine& routine, const Liveness& liveness, Bytes ceiling);

}  // namespace snugnet
