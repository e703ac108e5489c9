#include "job/rungs.hpp"

#include <algorithm>
#include <vector>

namespace snugnet {
namespace {

struct Tried {
  Bytes rung;
  double seconds;
};

/// From the floor up.
std::vector<Bytes> all_of(const Rungs& ladder) {
  // Plans in tiles take longer to find, and their speeds scatter more.
  const auto below = [&](Bytes rung) { return rung - (rung - ladder.fixed) / 16 - 1; };
  const auto above = [&](Bytes rung) { return rung + (rung - ladder.fixed) / 32 + 1; };
  std::vector<Bytes> rungs = {ladder.floor, ladder.fastest};
  for (Bytes rung = ladder.untiled_floor; rung > ladder.floor; rung = below(rung)) rungs.push_back(rung);
  for (Bytes rung = above(ladder.untiled_floor); rung < ladder.fastest; rung = above(rung)) rungs.push_back(rung);
  std::ranges::sort(rungs);
  return rungs;
}

/// Where the next rung is much faster, halves the gap to it. A plan in between counts only if its time is too.
Bytes refined(Bytes budget, Tried best, Bytes low, Tried high, const Rungs::Seconds& seconds_of) {
  constexpr int most_halvings = 5;
  for (int halving = 0; halving < most_halvings && best.seconds > 1.01 * high.seconds; ++halving) {
    const Bytes middle = (low + high.rung) / 2;
    const double seconds = seconds_of(middle);
    const bool counts = high.seconds <= seconds && seconds < best.seconds;
    if (budget < middle) {
      high = {middle, counts ? seconds : best.seconds};
    } else {
      low = middle;
      if (counts) best = {middle, seconds};
    }
  }
  return best.rung;
}

}  // namespace

Bytes Rungs::best_for(Bytes budget, const Seconds& seconds_of) const {
  const std::vector<Bytes> rungs = all_of(*this);
  const auto next = std::ranges::upper_bound(rungs, budget);
  if (calls > 2500) return next[-1];  // each search takes too long

  // Luck seldom makes a rung faster than so many above it. A small network has few and coarse moves.
  const int patience = budget < untiled_floor ? 1 : calls < 400 ? 4 : 2;
  Tried best = {next[-1], seconds_of(next[-1])};
  int left = patience;
  for (auto rung = next - 1; rung != rungs.begin() && left-- > 0;) {
    const double seconds = seconds_of(*--rung);
    if (seconds >= best.seconds) continue;
    best = {*rung, seconds};
    left = patience;
  }
  if (budget < untiled_floor || budget == next[-1] || next == rungs.end()) return best.rung;
  return refined(budget, best, next[-1], {*next, seconds_of(*next)}, seconds_of);
}

}  // namespace snugnet
