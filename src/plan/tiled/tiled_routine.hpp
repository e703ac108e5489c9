#pragma once

#include "plan/assembly.hpp"
#include "plan/tiled/sweeps.hpp"

namespace snugnet {

/// A routine that is cut into tiles, with its recomputation written out. What is left is to page and to place it.
class TiledRoutine {
 public:
  /// The sweeps must accept the storings.
  TiledRoutine(const Sweeps& sweeps, const Storings& storings, Costs& costs);

  /// With at most `limit` bytes in use at once, as far as its calls allow. Its placement leaves gaps beyond that, but
  /// stops trying at a height of `good_enough`.
  Draft draft(Bytes limit, Bytes slack, Bytes good_enough) const;

 private:
  Step step_;
  Problem problem_;
  std::vector<int> ways_;  // for each task
  Workload workload_;
};

}  // namespace snugnet
