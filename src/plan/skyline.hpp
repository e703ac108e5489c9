#pragma once

#include "plan/placement.hpp"

namespace snugnet {

/// Builds from the bottom up: of the lifespans that can lie lowest on those placed, the first in `order` goes next.
/// It takes about n log n.
Placement lowest_first(std::span<const Lifespan> lifespans, std::span<const int> order);

}  // namespace snugnet
