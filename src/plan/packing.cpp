// Lifespans are laid from the bottom up. After each, every moment must still have room for all that is to come, and
// what no longer overlaps in time is packed separately (both after Moffitt, "MiniMalloc", 2023). Tries are short, and
// each begins with the moments at which the earlier ones failed.

#include "plan/packing.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "maths/random.hpp"

namespace snugnet {
namespace {

class Packer {
 public:
  Packer(std::span<const Lifespan> lifespans, Bytes limit, int64_t& effort) : limit_(limit), effort_(effort) {
    std::set<int> starts;
    for (const Lifespan& lifespan : lifespans) starts.insert(lifespan.first);
    const std::vector<int> times(starts.begin(), starts.end());
    const auto moment_at = [&](int time) {
      return static_cast<int>(std::ranges::upper_bound(times, time) - times.begin()) - 1;
    };
    moments_.resize(times.size());
    for (const auto& [first, last, bytes] : lifespans) {
      for (Moment& moment : during(items_.emplace_back(Item{moment_at(first), moment_at(last), bytes})))
        moment.to_come += bytes;
    }
  }

  std::optional<Placement> pack() {
    Group all;
    for (Item& item : items_) all.push_back(&item);
    if (!pack_apart(all, &Packer::pack_by_tries)) return std::nullopt;
    Placement placement;
    for (const Item& item : items_) {
      placement.offsets.push_back(item.offset);
      placement.height = std::max(placement.height, item.offset + item.bytes);
    }
    return placement;
  }

 private:
  static constexpr Bytes nowhere = -1;
  static constexpr int most_tries = 200;

  /// A time at which a lifespan starts. Nothing overlaps that does not do so at one of these.
  struct Moment {
    Bytes top = 0;
    Bytes to_come = 0;
    Bytes next_offset = 0;  // the lowest that anything to come could have
    double failures = 1;
  };

  struct Item {
    int first, last;  // moments
    Bytes bytes;
    Bytes offset = nowhere;
    Bytes rests_on = 0;
    Bytes refused = nowhere;  // an offset that has been tried
    double priority = 0;
  };

  using Group = std::vector<Item*>;  // unplaced, and joined by overlaps in time

  std::span<Moment> during(const Item& item) {
    effort_ -= item.last - item.first + 8;
    return std::span(moments_).subspan(item.first, item.last - item.first + 1);
  }

  static Item hull_of(const Group& group) {
    Item hull = *group.front();
    for (const Item* item : group) hull = {std::min(hull.first, item->first), std::max(hull.last, item->last), 0};
    return hull;
  }

  void lay(Item& item, Bytes offset) {
    item.offset = offset;
    laid_.push_back(&item);
    for (Moment& moment : during(item)) {
      old_tops_.push_back(std::exchange(moment.top, offset + item.bytes));
      moment.to_come -= item.bytes;
    }
  }

  void take_back_to(size_t count) {
    for (; laid_.size() > count; laid_.pop_back()) {
      Item& item = *laid_.back();
      item.offset = nowhere;
      const std::span<Moment> moments = during(item);
      for (auto moment = moments.rbegin(); moment != moments.rend(); ++moment, old_tops_.pop_back()) {
        moment->top = old_tops_.back();
        moment->to_come += item.bytes;
      }
    }
  }

  /// Splits what is still unplaced into groups, each in the order that it had.
  bool pack_apart(const Group& items, bool (Packer::*pack_group)(Group&)) {
    std::vector<int> reach(moments_.size(), -1);
    for (const Item* item : items) {
      if (item->offset == nowhere) reach[item->first] = std::max(reach[item->first], item->last);
    }
    std::vector<Group> groups;
    std::vector<size_t> group_at;
    for (int moment = 0, end = -1; moment < std::ssize(reach); ++moment) {
      if (moment > end && reach[moment] >= 0) groups.emplace_back();
      end = std::max(end, reach[moment]);
      group_at.push_back(groups.size() - 1);
    }
    for (Item* item : items) {
      if (item->offset == nowhere) groups[group_at[item->first]].push_back(item);
    }
    return std::ranges::all_of(groups, [&](Group& group) { return (this->*pack_group)(group); });
  }

  bool pack_by_tries(Group& group) {
    const Item hull = hull_of(group);
    for (Item* item : group) {
      if (item->first > hull.first || item->last < hull.last) continue;
      lay(*item, moments_[hull.first].top);  // what spans all the rest is in nobody's way at the bottom
      return item->offset + item->bytes <= limit_ && pack_apart(group, &Packer::pack_by_tries);
    }
    for (int tries = 0; tries < most_tries && effort_ > 0; ++tries) {
      for (Item* item : group) {
        item->priority = 0;
        for (const Moment& moment : during(*item)) item->priority += moment.failures;
        item->priority *= static_cast<double>((tries % 2 == 0 ? 1 : item->bytes) * (100 + random_.below(50)));
      }
      std::ranges::stable_sort(group, std::greater{}, &Item::priority);
      steps_left_ = 2 * std::ssize(group);
      if (pack_by_backtracking(group)) return true;
      if (steps_left_ >= 0) break;  // it has tried everything
      for (Moment& moment : moments_) moment.failures = 0.3 + 0.7 * moment.failures;
    }
    return false;
  }

  /// Leaves all as it was if it fails.
  bool pack_by_backtracking(Group& group) {
    if (--steps_left_ < 0 || effort_ <= 0) return false;
    Item* item = choose(group);
    if (item == nullptr) return false;
    const Bytes offset = item->rests_on;
    const size_t laid_before = laid_.size();
    lay(*item, offset);
    if (pack_apart(group, &Packer::pack_by_backtracking)) return true;
    take_back_to(laid_before);
    const Bytes refused_before = std::exchange(item->refused, offset);
    const bool packed = pack_by_backtracking(group);
    item->refused = refused_before;
    return packed;
  }

  /// The most pressing of the items that can lie lowest, or none if the group can no longer fit.
  Item* choose(const Group& group) {
    const Item hull = hull_of(group);
    for (Moment& moment : during(hull)) moment.next_offset = limit_;
    Bytes level = INT64_MAX;
    for (Item* item : group) {
      item->rests_on = std::ranges::max(during(*item), {}, &Moment::top).top;
      const bool is_refused = item->refused == item->rests_on;
      if (!is_refused) level = std::min(level, item->rests_on);
      const Bytes least = item->rests_on + (is_refused ? 1 : 0);
      for (Moment& moment : during(*item)) moment.next_offset = std::min(moment.next_offset, least);
    }
    if (level == INT64_MAX) return nullptr;
    bool fits = true;
    for (Moment& moment : during(hull)) {
      if (std::max(level, moment.next_offset) + moment.to_come <= limit_) continue;
      ++moment.failures;
      fits = false;
    }
    if (!fits) return nullptr;

    std::pair<double, Item*> best = {0, nullptr};
    for (Item* item : group) {
      if (item->rests_on != level || item->refused == level) continue;
      if (const double value = urgency(*item, hull); value > best.first) best = {value, item};
    }
    return best.second;
  }

  /// High where little room is to spare and tries have failed, and higher for each edge that meets a neighbour's.
  double urgency(const Item& item, const Item& hull) {
    double value = 0;
    for (const Moment& moment : during(item)) {
      const Bytes spare = limit_ - item.rests_on - moment.to_come + limit_ / 100 + 1;  // never quite 0
      value = std::max(value, moment.failures / static_cast<double>(spare));
    }
    for (const int beside : {item.first - 1, item.last + 1}) {
      const Bytes top = beside < hull.first || beside > hull.last ? INT64_MAX : moments_[beside].top;
      if (top > item.rests_on) value *= top == item.rests_on + item.bytes ? 16 : 4;
    }
    return value;
  }

  Bytes limit_;
  int64_t& effort_;
  int64_t steps_left_ = 0;  // of this try
  Random random_{0, Draw::plan_search};
  std::vector<Moment> moments_;
  std::vector<Item> items_;
  std::vector<Item*> laid_;
  std::vector<Bytes> old_tops_;  // what each of those covered
};

}  // namespace

std::optional<Placement> pack_within(std::span<const Lifespan> lifespans, Bytes limit, int64_t& effort) {
  return Packer(lifespans, limit, effort).pack();
}

}  // namespace snugnet
