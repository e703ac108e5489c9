#include "plan/placement.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "plan/packing.hpp"
#include "plan/skyline.hpp"

namespace snugnet {
namespace {

using Order = std::vector<int>;

/// The search may compare about this many pairs of lifespans. A count, unlike a time limit, lets plans repeat.
constexpr int64_t search_effort = 40'000'000;
constexpr int64_t packing_effort = 1'000'000'000;
/// With more lifespans, that effort would hardly see one try to its end.
constexpr size_t most_to_pack = 1000;

/// One comparison rather than two, as their outcomes are hard to predict.
bool meet(const Lifespan& a, const Lifespan& b) { return std::max(a.first, b.first) <= std::min(a.last, b.last); }

/// Finds a place for so many bytes, as it is shown what is taken from the bottom up.
struct Gaps {
  Bytes wanted;
  Bytes top = 0;
  Bytes least = INT64_MAX;
  Bytes start = 0;

  void pass(Bytes offset, Bytes bytes) {
    if (const Bytes gap = offset - top; gap >= wanted && gap < least) {
      least = gap;
      start = top;
    }
    top = std::max(top, offset + bytes);
  }
  Bytes tightest() const { return least == INT64_MAX ? top : start; }
};

/// Each lifespan in turn takes the tightest gap among those placed before it, or else goes on top of them.
Placement best_fit(std::span<const Lifespan> lifespans, std::span<const int> order) {
  struct Placed {
    Lifespan lifespan;
    Bytes offset;
  };
  std::vector<Placed> placed;  // by offset
  placed.reserve(lifespans.size());
  Placement placement = {std::vector<Bytes>(lifespans.size())};
  for (const int index : order) {
    const Lifespan& next = lifespans[index];
    Gaps gaps = {next.bytes};
    for (const Placed& other : placed) {
      if (meet(other.lifespan, next)) gaps.pass(other.offset, other.lifespan.bytes);
    }
    const Bytes offset = gaps.tightest();
    placed.insert(std::ranges::upper_bound(placed, offset, {}, &Placed::offset), {next, offset});
    placement.offsets[index] = offset;
    placement.height = std::max(placement.height, offset + next.bytes);
  }
  return placement;
}

/// As best_fit(), but each is compared only with those that share a period of time with it.
Placement best_fit_by_periods(std::span<const Lifespan> lifespans, std::span<const int> order) {
  constexpr int period = 32;
  std::vector<std::vector<int>> placed_in;
  std::vector<int> last_met(lifespans.size(), -1);
  std::vector<std::pair<Bytes, Bytes>> taken;
  Placement placement = {std::vector<Bytes>(lifespans.size())};
  for (const int index : order) {
    const Lifespan& next = lifespans[index];
    placed_in.resize(std::max<size_t>(placed_in.size(), next.last / period + 1));
    taken.clear();
    for (int at = next.first / period; at <= next.last / period; ++at) {
      for (const int other : placed_in[at]) {
        if (meet(lifespans[other], next) && std::exchange(last_met[other], index) != index)
          taken.emplace_back(placement.offsets[other], lifespans[other].bytes);
      }
      placed_in[at].push_back(index);
    }
    std::ranges::sort(taken);
    Gaps gaps = {next.bytes};
    for (const auto& [offset, bytes] : taken) gaps.pass(offset, bytes);
    placement.offsets[index] = gaps.tightest();
    placement.height = std::max(placement.height, gaps.tightest() + next.bytes);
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
    Placement (*build)(std::span<const Lifespan>, std::span<const int>);
    Order order;
  };
  const int64_t pairs = std::ssize(lifespans) * std::ssize(lifespans) / 2 + 1;
  std::vector<Line> lines;
  for (const Order& order : starting_orders(lifespans, peak.time)) {
    if (pairs <= search_effort) lines.push_back({best_fit, order});
    lines.push_back({lowest_first, order});
  }
  const int64_t rounds = std::clamp<int64_t>(search_effort / (std::ssize(lines) * pairs), 1, most_rounds);

  Placement best = {{}, INT64_MAX};
  for (int64_t round = 0; round < rounds; ++round) {
    for (auto& [build, order] : lines) {
      const Placement placement = build(lifespans, order);
      if (placement.height < best.height) best = placement;
      if (best.height <= good_enough) return best;
      if (round + 1 < rounds) promote_offenders(lifespans, placement, best.height - 1, order);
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

Placement place(std::span<const Lifespan> lifespans, Bytes good_enough) {
  Placement best = search(lifespans, good_enough, 200);
  // Backtracking is dear, and seldom gets closer to the peak than this.
  const Bytes peak = find_peak(lifespans).bytes;
  const Bytes goal = std::max(good_enough, peak + peak / 25);
  if (lifespans.size() > most_to_pack || (peak <= good_enough && good_enough < goal)) return best;
  for (int64_t effort = packing_effort; best.height > goal;) {
    std::optional<Placement> lower = pack_within(lifespans, std::max(goal, best.height - peak / 32 - 1), effort);
    if (!lower) break;
    best = std::move(*lower);
  }
  return best;
}

Placement place_tiles(std::span<const Lifespan> lifespans, Bytes good_enough) {
  // In the order of their starts, lifespans of one size leave no gaps.
  const auto by_size = [](const Lifespan& own) { return std::tuple(0, -own.bytes, own.first); };
  const auto brief_ones_last = [](const Lifespan& own) {
    return std::tuple(own.last - own.first < 8 ? 1 : 0, -own.bytes, own.first);
  };
  const auto by_size_and_length = [](const Lifespan& own) { return std::tuple(0, -own.bytes, own.first - own.last); };
  const auto by_area = [](const Lifespan& own) {
    return std::tuple(0, -own.bytes * (own.last - own.first + 1), own.first);
  };
  Placement best = {{}, INT64_MAX};
  Order order(lifespans.size());
  for (const auto rank : {+by_size, +brief_ones_last, +by_size_and_length, +by_area}) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int index) { return rank(lifespans[index]); });
    Placement placement = best_fit_by_periods(lifespans, order);
    if (placement.height < best.height) best = std::move(placement);
    if (best.height <= good_enough) break;
  }
  return best;
}

Placement place_quickly(std::span<const Lifespan> lifespans, Bytes good_enough) {
  return search(lifespans, good_enough, 1);
}

}  // namespace snugnet
