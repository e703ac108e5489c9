#include "forecast/driver_heap.hpp"

namespace snugnet {

DriverHeap::Block DriverHeap::take(Bytes bytes) {
  constexpr Bytes alignment = 512;
  bytes = round_up(bytes, bytes > page ? page : alignment);
  if (bytes == 0 || bytes >= page) {
    held_ += bytes;
    return {0, bytes};
  }
  Block gap = {next_page_, page};
  if (const auto best = gaps_by_size_.lower_bound({bytes, 0}); best != gaps_by_size_.end()) {
    gap = {best->second, best->first};
    remove_gap(gap);
  } else {
    held_ += page;
    next_page_ += 2 * page;  // apart, so that gaps in two pages never join
  }
  if (gap.bytes > bytes) add_gap({gap.address + bytes, gap.bytes - bytes});
  return {gap.address, bytes};
}

void DriverHeap::give_back(Block block) {
  if (block.bytes > 0 && block.bytes < page) {
    if (const auto next = gaps_by_address_.find(block.address + block.bytes); next != gaps_by_address_.end()) {
      block.bytes += next->second;
      remove_gap({next->first, next->second});
    }
    if (auto previous = gaps_by_address_.lower_bound(block.address); previous != gaps_by_address_.begin()) {
      const auto [address, bytes] = *--previous;
      if (address + bytes == block.address) {
        remove_gap({address, bytes});
        block = {address, bytes + block.bytes};
      }
    }
    if (block.bytes < page) return add_gap(block);
  }
  held_ -= block.bytes;
}

void DriverHeap::add_gap(Block gap) {
  gaps_by_address_.emplace(gap.address, gap.bytes);
  gaps_by_size_.emplace(gap.bytes, gap.address);
}

void DriverHeap::remove_gap(Block gap) {
  gaps_by_address_.erase(gap.address);
  gaps_by_size_.erase({gap.bytes, gap.address});
}

}  // namespace snugnet
