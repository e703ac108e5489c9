#include "plan/placement.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

namespace snugnet {
namespace {

using Order = std::vector<int>;

/// The search may compare about this many pairs of tenancies. A count, unlike a time limit, lets plans repeat.
constexpr int64_t search_effort = 40'000'000;

/// Each tenancy in turn takes the tightest gap among those placed before it, or else goes on top of them.
Placement best_fit(std::span<const Tenancy> tenancies, const Order& order) {
  struct Placed {
    Tenancy tenancy;
    Bytes offset;
  };
  std::vector<Placed> placed;  // by offset
  placed.reserve(tenancies.size());
  Placement placement = {std::vector<Bytes>(tenancies.size())};
  for (const int index : order) {
    const Tenancy& next = tenancies[index];
    Bytes top = 0;
    Bytes tightest = INT64_MAX;
    Bytes offset = 0;
    for (const Placed& other : placed) {
      if (other.tenancy.last < next.first || next.last < other.tenancy.first) continue;
      if (const Bytes gap = other.offset - top; gap >= next.bytes && gap < tightest) {
        tightest = gap;
        offset = top;
      }
      top = std::max(top, other.offset + other.tenancy.bytes);
    }
    if (tightest == INT64_MAX) offset = top;
    placed.insert(std::ranges::upper_bound(placed, offset, {}, &Placed::offset), {next, offset});
    placement.offsets[index] = offset;
    placement.height = std::max(placement.height, offset + next.bytes);
  }
  return placement;
}

/// Longest first suits the stack that a forward and a backward pass make; the others suit the rest.
std::array<Order, 4> starting_orders(std::span<const Tenancy> tenancies, int peak_time) {
  const auto by = [&](const auto& priority) {
    Order order(tenancies.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](int index) { return priority(tenancies[index]); });
    return order;
  };
  const auto length = [](const Tenancy& tenancy) { return tenancy.last - tenancy.first + 1; };
  const auto size = [](const Tenancy& tenancy) { return tenancy.bytes; };
  const auto area = [&](const Tenancy& tenancy) { return static_cast<double>(tenancy.bytes) * length(tenancy); };
  const auto peak_first = [&](const Tenancy& tenancy) {
    const bool at_peak = tenancy.first <= peak_time && peak_time <= tenancy.last;
    return std::pair(at_peak, at_peak ? length(tenancy) : tenancy.bytes);
  };
  return {by(length), by(peak_first), by(size), by(area)};
}

/// Moves every tenancy that reaches above `limit` halfway to the front of the order.
void promote_offenders(std::span<const Tenancy> tenancies, const Placement& placement, Bytes limit, Order& order) {
  for (auto at = order.begin(); at != order.end(); ++at) {
    if (placement.offsets[*at] + tenancies[*at].bytes > limit) {
      std::rotate(order.begin() + (at - order.begin()) / 2, at, at + 1);
    }
  }
}

}  // namespace

Peak find_peak(std::span<const Tenancy> tenancies) {
  std::map<int, Bytes> changes;
  for (const Tenancy& tenancy : tenancies) {
    changes[tenancy.first] += tenancy.bytes;
    changes[tenancy.last + 1] -= tenancy.bytes;
  }
  Peak peak;
  Bytes live = 0;
  for (const auto& [time, change] : changes) {
    live += change;
    if (live > peak.bytes) peak = {time, live};
  }
  return peak;
}

Placement place(std::span<const Tenancy> tenancies) {
  const Peak peak = find_peak(tenancies);
  const Bytes good_enough = peak.bytes + peak.bytes / 1000;
  auto orders = starting_orders(tenancies, peak.time);
  const int64_t effort_per_round = std::ssize(orders) * (std::ssize(tenancies) * std::ssize(tenancies) / 2 + 1);
  const int64_t rounds = std::clamp<int64_t>(search_effort / effort_per_round, 1, 200);

  Placement best = {{}, INT64_MAX};
  for (int64_t round = 0; round < rounds; ++round) {
    for (Order& order : orders) {
      const Placement placement = best_fit(tenancies, order);
      if (placement.height < best.height) best = placement;
      if (best.height <= good_enough) return best;
      promote_offenders(tenancies, placement, best.height - 1, order);
    }
  }
  return best;
}

}  // namespace snugnet
