#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include "base/text.hpp"

namespace snugnet {

/// Counts findings of one kind from many threads, and keeps the first few to show.
class Tally {
 public:
  Tally() = default;
  explicit Tally(size_t most_shown) : most_shown_(most_shown) {}

  /// "First" means lowest in `order`, so that a message does not depend on the threads' luck.
  void add(int64_t order, std::string finding);

  int64_t count() const;

  /// The first finding, or "".
  std::string first() const;

  /// The first few, each on a new and indented line, and how many more there are.
  std::string examples() const;

 private:
  size_t most_shown_ = 5;
  mutable std::mutex mutex_;
  int64_t count_ = 0;
  std::multimap<int64_t, std::string> shown_;
};

}  // namespace snugnet
