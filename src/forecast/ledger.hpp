#pragma once

#include <array>

#include "forecast/driver_heap.hpp"
#include "forecast/layer_allocations.hpp"

namespace snugnet {

/// Keeps account of a process's allocations, and of their peak.
class Ledger {
 public:
  struct Entry {
    Allocation allocation;
    DriverHeap::Block block;
  };
  using Entries = std::vector<Entry>;
  using ByRole = std::array<Bytes, static_cast<size_t>(Role::workspace) + 1>;

  void allocate(Entries& owner, const Allocation& allocation) {
    ever_allocated_ += allocation.bytes;
    if (ever_allocated_ > most_counted) {
      throw DoesNotFit("Darknet would allocate hundreds of petabytes", "Check the model's sizes for a typing slip.");
    }
    owner.push_back({allocation, heap_.take(allocation.bytes)});
    count(allocation, +1);
    most_held_ = std::max(most_held_, heap_.held_bytes());
    if (allocated_ <= most_allocated_) return;
    most_allocated_ = allocated_;
    by_role_at_peak_ = by_role_;
  }

  /// Returns the bytes that were freed.
  template <class Predicate>
  Bytes free_if(Entries& owner, Predicate chosen) {
    const Bytes before = allocated_;
    for (const Entry& entry : owner) {
      if (!chosen(entry.allocation)) continue;
      heap_.give_back(entry.block);
      count(entry.allocation, -1);
    }
    std::erase_if(owner, [&](const Entry& entry) { return chosen(entry.allocation); });
    return before - allocated_;
  }

  Bytes free(Entries& owner, Allocation::Kind kind) {
    return free_if(owner, [kind](const Allocation& allocation) { return allocation.kind == kind; });
  }

  void free(Entries& owner) {
    free_if(owner, [](const Allocation&) { return true; });
  }

  Bytes held_bytes() const { return heap_.held_bytes(); }
  Bytes most_held_bytes() const { return most_held_; }
  Bytes most_allocated_bytes() const { return most_allocated_; }
  const ByRole& by_role_at_peak() const { return by_role_at_peak_; }

 private:
  static constexpr Bytes most_counted = Bytes{1} << 58;  // so that no sum of the forecast overflows

  void count(const Allocation& allocation, int sign) {
    allocated_ += sign * allocation.bytes;
    by_role_[static_cast<size_t>(allocation.role())] += sign * allocation.bytes;
  }

  DriverHeap heap_;
  Bytes allocated_ = 0;
  Bytes ever_allocated_ = 0;
  Bytes most_allocated_ = 0;
  Bytes most_held_ = 0;
  ByRole by_role_ = {};
  ByRole by_role_at_peak_ = {};
};

}  // namespace snugnet
