#pragma once

#include "plan/liveness.hpp"

namespace snugnet {

/// A GPU runs several queues of calls side by side. Nothing in the backward pass waits for a weight's gradient, so
/// those fill the gaps that the main stream leaves.
enum class StreamId : uint8_t { main, weights, outbound, inbound };

inline constexpr size_t stream_count = 4;

StreamId stream_of(const Routine& routine, const Call& call);

/// The same lifespans, but those of the weights' stream last a little longer while the bytes in use stay within
/// `ceiling`. Otherwise the main stream would take their memory at once, and so have to wait.
std::vector<Lifespan> lingering(const Routine& routine, const Liveness& liveness, Bytes ceiling);

}  // namespace snugnet
