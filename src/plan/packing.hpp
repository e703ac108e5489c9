#pragma once

#include <optional>

#include "plan/placement.hpp"

namespace snugnet {

/// Searches with backtracking for a placement no higher than `limit`. It takes what it does off `effort`, in which a
/// billion is about a second, and gives up when that is spent.
std::optional<Placement> pack_within(std::span<const Lifespan> lifespans, Bytes limit, int64_t& effort);

}  // namespace snugnet
