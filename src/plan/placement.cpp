#include "plan/placement.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

namespace snugnet {
namespace {

using Order = std::vector<int>;

/// The search may compare about this many pairs of lifespans. A count, unlike a time limit, lets plans repeat.
constexpr int64_t search_effort = 40'000'000;

/// One comparison rather than two, as their outcomes are hard to predict.
bool meet(const Lifespan& a, const Lifespan& b) { return std::max(a.first, b.first) <= std::min(a.last, b.last); }

/// Each lifespan in turn takes the tightest gap among those placed before it, or else goes on top of them.
Placement best_fit(std::span<const Lifespan> lifespans, const Order& order) {
  struct Placed {
    Lifespan lifespan;
    Bytes offset;
  };
  std::vector<Placed> placed;  // by offset
  placed.reserve(lifespans.size());
  Placement placement = {std::vector<Bytes>(lifespans.size())};
  for (const int index : order) {
    const Lifespan& next = lifespans[index];
    Bytes top = 0;
    Bytes tightest = INT64_MAX;
    Bytes offset = 0;
    for (const Placed& other : placed) {
      if (!meet(other.lifespan, next)) continue;
      if (const Bytes gap = other.offset - top; gap >= next.bytes && gap < tightest) {
        tightest = gap;
        offset = top;
      }
      top = std::max(top, other.offset + other.lifespan.bytes);
    }
    if (tightest == INT64_MAX) offset = top;
    placed.insert(std::ranges::upper_bound(placed, offset, {}, &Placed::offset), {next, offset});
    placement.offsets[index] = offset;
    placement.height = std::max(placement.height, offset + next.bytes);
  }
  return placement;
}

/// Builds from the bottom up: of the lifespans that can lie lowest on those placed, the first in the order goes next.
Placement lowest_first(std::span<const Lifespan> lifespans, const Order& order) {
  struct Waiting {
    Lifespan lifespan;
    Bytes rests_on;
    int index;
  };
  std::vector<Waiting> waiting;
  waiting.reserve(order.size());
  for (const int index : order) waiting.push_back({lifespans[index], 0, index});
  Placement placement = {std::vector<Bytes>(lifespans.size())};
  for (auto lowest = waiting.begin(); !waiting.empty();) {
    const Waiting next = *lowest;
    waiting.erase(lowest);
    const Bytes top = next.rests_on + next.lifespan.bytes;
    placement.offsets[next.index] = next.rests_on;
    placement.height = std::max(placement.height, top);
    Bytes least = INT64_MAX;
    for (auto other = waiting.begin(); other != waiting.end(); ++other) {
      other->rests_on = std::max(other->rests_on, meet(other->lifespan, next.lifespan) ? top : 0);
      if (other->rests_on >= least) continue;
      least = other->rests_on;
      lowest = other;
    }
  }
  return placement;
}

/// Longest first suits the stack that a forward and a backward pass make; the others suit the rest.
std::array<Order, 4> starting_orders(std::span<const Lifespan> lifespans, int peak_time) {
  const auto by = [&](const auto& priority) {
    Order order(lifespans.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](int index) { return priority(lifespans[index]); });
    return order;
  };
  const auto length = [](const Lifespan& lifespan) { return lifespan.last - lifespan.first + 1; };
  const auto size = [](const Lifespan& lifespan) { return lifespan.bytes; };
  const auto area = [&](const Lifespan& lifespan) { return static_cast<double>(lifespan.bytes) * length(lifespan); };
  const auto peak_first = [&](const Lifespan& lifespan) {
    const bool at_peak = lifespan.first <= peak_time && peak_time <= lifespan.last;
    return std::pair(at_peak, at_peak ? length(lifespan) : lifespan.bytes);
  };
  return {by(length), by(peak_first), by(size), by(area)};
}

/// Moves every lifespan that reaches above `limit` halfway to the front of the order.
void promote_offenders(std::span<const Lifespan> lifespans, const Placement& placement, Bytes limit, Order& order) {
  for (auto at = order.begin(); at != order.end(); ++at) {
    if (placement.offsets[*at] + lifespans[*at].bytes > limit) {
      std::rotate(order.begin() + (at - order.begin()) / 2, at, at + 1);
    }
  }
}

Placement search(std::span<const Lifespan> lifespans, Bytes good_enough, int64_t most_rounds) {
  const Peak peak = find_peak(lifespans);
  if (good_enough < peak.bytes) good_enough = peak.bytes + peak.bytes / 1000;
  struct Line {
    Placement (*build)(std::span<const Lifespan>, const Order&);
    Order order;
  };
  std::vector<Line> lines;
  for (const Order& order : starting_orders(lifespans, peak.time)) {
    for (const auto build : {best_fit, lowest_first}) lines.push_back({build, order});
  }
  const int64_t effort_per_round = std::ssize(lines) * (std::ssize(lifespans) * std::ssize(lifespans) / 2 + 1);
  const int64_t rounds = std::clamp<int64_t>(search_effort / effort_per_round, 1, most_rounds);

  Placement best = {{}, INT64_MAX};
  for (int64_t round = 0; round < rounds; ++round) {
    for (auto& [build, order] : lines) {
      const Placement placement = build(lifespans, order);
      if (placement.height < best.height) best = placement;
      if (best.height <= good_enough) return best;
      promote_offenders(lifespans, placement, best.height - 1, order);
    }
  }
  return best;
}

}  // namespace

Peak find_peak(std::span<const Lifespan> lifespans) {
  std::map<int, Bytes> changes;
  for (const Lifespan& lifespan : lifespans) {
    changes[lifespan.first] += lifespan.bytes;
    changes[lifespan.last + 1] -= lifespan.bytes;
  }
  Peak peak;
  Bytes live = 0;
  for (const auto& [time, change] : changes) {
    live += change;
    if (live > peak.bytes) peak = {time, live};
  }
  return peak;
}

Placement place(std::span<const Lifespan> lifespans, Bytes good_enough) { return search(lifespans, good_enough, 200); }

Placement place_quickly(std::span<const Lifespan> lifespans, Bytes good_enough) {
  return search(lifespans, good_enough, 1);
}

}  // namespace snugnet
