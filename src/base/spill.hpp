#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <vector>

#include "base/bytes.hpp"

namespace snugnet {

/// Bytes that are appended once and then read anywhere, by any number of threads. All but the last mebibyte lie in a
/// nameless file in $TMPDIR, or stay in memory if that cannot be written.
class Spill {
 public:
  Spill() = default;
  Spill(const Spill&) = delete;
  Spill& operator=(const Spill&) = delete;
  ~Spill();

  Bytes size() const { return in_file_ + std::ssize(tail_); }
  void append(std::span<const std::byte> bytes);
  void read(Bytes offset, std::span<std::byte> into) const;

 private:
  void flush();

  int file_ = -1;
  bool can_write_ = true;
  Bytes in_file_ = 0;
  std::vector<std::byte> tail_;
};

/// A list that takes next to no memory, however long it grows.
template <class Value>
requires std::is_trivially_copyable_v<Value>
class SpilledList {
 public:
  int64_t size() const { return spill_.size() / value_bytes; }
  void append(std::span<const Value> values) { spill_.append(std::as_bytes(values)); }
  void push_back(const Value& value) { append({&value, 1}); }

  std::vector<Value> read(int64_t first, int64_t count) const {
    std::vector<Value> values(count);
    spill_.read(first * value_bytes, std::as_writable_bytes(std::span(values)));
    return values;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    constexpr int64_t at_once = 1 << 16;
    for (int64_t first = 0; first < size(); first += at_once) {
      for (const Value& value : read(first, std::min(at_once, size() - first))) visit(value);
    }
  }

 private:
  static constexpr Bytes value_bytes = sizeof(Value);

  Spill spill_;
};

/// The same for rows of any lengths.
template <class Value>
class SpilledRows {
 public:
  SpilledRows() { starts_.push_back(0); }

  int64_t size() const { return starts_.size() - 1; }

  void push_back(std::span<const Value> row) {
    values_.append(row);
    starts_.push_back(values_.size());
  }

  std::vector<Value> read(int64_t row) const {
    const std::vector<int64_t> ends = starts_.read(row, 2);
    return values_.read(ends[0], ends[1] - ends[0]);
  }

 private:
  SpilledList<Value> values_;
  SpilledList<int64_t> starts_;  // of each row, and of the one that would come next
};

}  // namespace snugnet
