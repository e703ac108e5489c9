#pragma once

#include "plan/liveness.hpp"

namespace snugnet {

/// A GPU runs several queues of calls side by side. Nothing in the backward pass waits for a weight's gradient, so
/// those fill the gaps that the main lane leaves.
enum class Lane : uint8_t { main, weights, outbound, inbound };

inline constexpr size_t lane_count = 4;

Lane lane_of(const Routine& routine, const Call& call);

/// The same tenancies, but those of the weights' lane last a little longer while the bytes in use stay within
/// `ceiling`. Otherwise the main lane would take their memory at once, and so have to wait.
std::vector<Tenancy> lingering(const Routine& routine, const Liveness& liveness, Bytes ceiling);

}  // namespace snugnet
