#pragma once

// In data parallel training, each rank takes as many whole mini-batches of a batch.

#include <optional>

#include "graph/recipe.hpp"

namespace snugnet {

/// The fewest, from the recipe's own up, that divide its batch and that the ranks can share.
std::optional<int64_t> shareable_subdivisions(const Recipe& recipe, int ranks);

/// Throws InputError, with settings that work, unless they can share its own.
void check_ranks_divide(const Recipe& recipe, int ranks);

}  // namespace snugnet
