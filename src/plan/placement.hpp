#pragma once

#include <span>
#include <vector>

#include "base/bytes.hpp"

namespace snugnet {

/// Memory that is needed from call `first` to call `last`, both included.
struct Lifespan {
  int first = 0;
  int last = 0;
  Bytes bytes = 0;
};

struct Placement {
  std::vector<Bytes> offsets;  // for each lifespan; sums of sizes, so they keep any alignment that all sizes have
  Bytes height = 0;
};

/// The moment with the most bytes in use. No placement is lower.
struct Peak {
  int time = 0;
  Bytes bytes = 0;
};

Peak find_peak(std::span<const Lifespan> lifespans);

/// Gives lifespans that overlap in time separate bytes, as low as a bounded search can. The result always repeats.
/// It stops early at a height of `good_enough`.
Placement place(std::span<const Lifespan> lifespans, Bytes good_enough = 0);

/// The same, with only the first round of the search.
Placement place_quickly(std::span<const Lifespan> lifespans, Bytes good_enough);

/// The same for the very many short lifespans, of few sizes, that tiles have.
Placement place_tiles(std::span<const Lifespan> lifespans, Bytes good_enough);

}  // namespace snugnet
