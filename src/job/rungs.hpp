#pragma once

#include <functional>

#include "base/bytes.hpp"

namespace snugnet {

/// The budgets for which plans are searched. A search is a heuristic, so a slightly larger budget of its own could get
/// a slower plan. Instead a budget takes the best plan of the rungs below it.
struct Rungs {
  /// Searches for a plan within a rung, and gives its time.
  using Seconds = std::function<double(Bytes rung)>;

  Bytes fixed = 0;  // what no plan can move. Rungs are spaced by what lies above it
  Bytes floor = 0;
  Bytes untiled_floor = 0;
  Bytes fastest = 0;
  size_t calls = 0;  // of the longest routine, which decides how many searches it is worth

  /// The rung whose plan a budget takes. The budget is from the floor to the fastest.
  Bytes best_for(Bytes budget, const Seconds& seconds_of) const;
};

}  // namespace snugnet
