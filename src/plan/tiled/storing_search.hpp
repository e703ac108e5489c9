#pragma once

#include <cmath>

#include "plan/tiled/sweeps.hpp"

namespace snugnet {

/// Chooses which tensors of a tiled routine are recomputed, and for how long the others are stored. The pager then
/// decides where. Its effort is bounded by count, never by time, so its answers repeat.
class StoringSearch {
 public:
  struct Choice {
    Storings storings;
    Bytes slack = 0;  // the pager's
    Pager::Outcome outcome;
    double cost = HUGE_VAL;  // the seconds, and far more for passing the host's limit
  };

  /// The sweeps must outlive the search.
  StoringSearch(const Sweeps& sweeps, Bytes limit, Bytes host_limit);

  /// The best of a few spacings of checkpoints.
  Choice start();
  /// Of those, the one that takes the least of the host's memory.
  Choice leanest();
  /// Anneals, with so many quarters of the effort that the routine is worth.
  Choice improved(Choice choice, int quarters);

  /// For each tensor.
  Fates fates_under(const Choice& choice);

 private:
  Choice judge(Storings storings, Bytes slack);
  std::vector<Choice> spacings();
  Storings checkpoints(double price, Storing between) const;

  const Sweeps& sweeps_;
  Bytes limit_, host_limit_;
  Sweeps::Unrolled unrolled_;
  Workload workload_;
  Pager pager_;
};

}  // namespace snugnet
