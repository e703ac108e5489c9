#pragma once

#include <map>
#include <set>

#include "base/bytes.hpp"

namespace snugnet {

/// How NVIDIA's driver serves cudaMalloc. It takes whole pages of 2 MiB from the card. A request of less than a page
/// goes into the smallest gap that holds it, in a page that it shares with other such requests.
class DriverHeap {
 public:
  static constexpr Bytes page = 2 * mebibyte;

  struct Block {
    int64_t address = 0;
    Bytes bytes = 0;
  };

  Block take(Bytes bytes);
  void give_back(Block block);

  /// What nvidia-smi counts.
  Bytes held_bytes() const { return held_; }

 private:
  void add_gap(Block gap);
  void remove_gap(Block gap);

  std::map<int64_t, Bytes> gaps_by_address_;
  std::set<std::pair<Bytes, int64_t>> gaps_by_size_;
  int64_t next_page_ = 0;
  Bytes held_ = 0;
};

}  // namespace snugnet
