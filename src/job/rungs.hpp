#pragma once

#include <vector>

#include "step/step.hpp"

namespace snugnet {

/// The budgets for which plans are searched. A search is a heuristic, so a slightly larger budget of its own could get
/// a slower plan. Instead a budget takes the best plan of the rungs below it.
struct Rungs {
  Bytes fixed = 0;  // what no plan can move. Rungs are spaced by what lies above it
  Bytes floor = 0;
  Bytes untiled_floor = 0;

  /// From the highest down to the floor.
  std::vector<Bytes> within(Bytes budget) const;

  /// How many of those to try below the best so far. Luck seldom makes a rung faster than so many above it.
  size_t patience(Bytes budget, const Step& step) const;
};

}  // namespace snugnet
