#include "plan/skyline.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace snugnet {
namespace {

/// The top of what is placed, as level stretches of time.
class Skyline {
 public:
  struct Stretch {
    int first, last;
    Bytes height;
  };

  Skyline() : heights_{{INT_MIN, wall}, {0, 0}, {INT_MAX, wall}}, by_height_{{0, 0}} {}

  Stretch lowest() const {
    const auto [height, first] = *by_height_.begin();
    return {first, heights_.upper_bound(first)->first - 1, height};
  }

  Bytes lower_neighbour(const Stretch& stretch) const {
    return std::min(height_at(stretch.first - 1), height_at(stretch.last + 1));
  }

  /// `part` lies within one stretch.
  void raise(const Stretch& part) {
    const Bytes after = height_at(part.last + 1);
    step_at(part.first, part.height);
    step_at(part.last + 1, after);
  }

 private:
  static constexpr Bytes wall = INT64_MAX;

  Bytes height_at(int time) const { return std::prev(heights_.upper_bound(time))->second; }

  void step_at(int time, Bytes height) {
    if (const auto old = heights_.extract(time)) by_height_.erase({old.mapped(), time});
    if (height == height_at(time)) return;
    heights_.emplace(time, height);
    by_height_.emplace(height, time);
  }

  std::map<int, Bytes> heights_;  // from each step to the next
  std::set<std::pair<Bytes, int>> by_height_;
};

/// The lifespans that have no place yet: a segment tree over their starts.
class Unplaced {
 public:
  Unplaced(std::span<const Lifespan> lifespans, std::span<const int> order)
      : leaves_(std::bit_ceil(order.size())), nodes_(2 * leaves_) {
    for (int rank = 0; rank < std::ssize(order); ++rank) {
      const Lifespan& lifespan = lifespans[order[rank]];
      nodes_[leaves_ + rank] = {lifespan.first, lifespan.last, rank};
    }
    std::ranges::sort(std::span(nodes_).subspan(leaves_, order.size()), {}, &Node::latest_start);
    for (size_t node = leaves_ - 1; node > 0; --node) gather(node);
  }

  /// Takes out the first in the order that lies within the stretch, and gives its rank.
  std::optional<int> take_within(const Skyline::Stretch& stretch) {
    size_t leaf = 0;
    find(1, stretch, leaf);
    if (leaf == 0) return std::nullopt;
    const int rank = std::exchange(nodes_[leaf], {}).first_rank;
    while ((leaf /= 2) > 0) gather(leaf);
    return rank;
  }

 private:
  struct Node {
    int latest_start = INT_MIN;
    int earliest_end = INT_MAX;
    int first_rank = INT_MAX;
  };

  void gather(size_t node) {
    const Node& left = nodes_[2 * node];
    const Node& right = nodes_[2 * node + 1];
    nodes_[node] = {std::max(left.latest_start, right.latest_start), std::min(left.earliest_end, right.earliest_end),
                    std::min(left.first_rank, right.first_rank)};
  }

  void find(size_t node, const Skyline::Stretch& stretch, size_t& best) const {
    const auto [latest_start, earliest_end, first_rank] = nodes_[node];
    if (latest_start < stretch.first || earliest_end > stretch.last || first_rank >= nodes_[best].first_rank) return;
    if (node >= leaves_) {
      best = node;
      return;
    }
    const size_t likelier = nodes_[2 * node].first_rank == first_rank ? 2 * node : 2 * node + 1;
    find(likelier, stretch, best);
    find(likelier ^ 1, stretch, best);
  }

  size_t leaves_;
  std::vector<Node> nodes_;  // the root is 1, and 0 stays empty
};

}  // namespace

Placement lowest_first(std::span<const Lifespan> lifespans, std::span<const int> order) {
  Skyline skyline;
  Unplaced unplaced(lifespans, order);
  Placement placement = {std::vector<Bytes>(lifespans.size())};
  for (size_t left = order.size(); left > 0;) {
    const Skyline::Stretch valley = skyline.lowest();
    const std::optional<int> rank = unplaced.take_within(valley);
    if (!rank) {
      skyline.raise({valley.first, valley.last, skyline.lower_neighbour(valley)});
      continue;
    }
    const auto [first, last, bytes] = lifespans[order[*rank]];
    skyline.raise({first, last, valley.height + bytes});
    placement.offsets[order[*rank]] = valley.height;
    placement.height = std::max(placement.height, valley.height + bytes);
    --left;
  }
  return placement;
}

}  // namespace snugnet
