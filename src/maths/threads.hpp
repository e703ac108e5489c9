#pragma once

// What a formula needs where several threads work on it.

#include <atomic>
#include <cstdint>

#include "maths/portable.hpp"

namespace snugnet {

/// The threads that share a loop. This stands for one that has it to itself.
struct Alone {
  static constexpr int size = 1;
  int rank = 0;

  /// Gives each the result over them all.
  template <class Value, class Combine>
  SNUGNET_PORTABLE Value reduce(Value own, const Combine& /*combine*/) const {
    return own;
  }
};

/// CUDA's atomic operations take this type, and not uint64_t. On whole numbers their order does not change the result.
using Word64 = unsigned long long;

SNUGNET_PORTABLE void atomic_add(Word64& shared, Word64 value) {
#ifdef __CUDA_ARCH__
  atomicAdd(&shared, value);
#else
  std::atomic_ref(shared) += value;
#endif
}

SNUGNET_PORTABLE void atomic_max(Word64& shared, Word64 value) {
#ifdef __CUDA_ARCH__
  atomicMax(&shared, value);
#else
  const std::atomic_ref place(shared);
  for (Word64 seen = place; seen < value && !place.compare_exchange_weak(seen, value);) continue;
#endif
}

}  // namespace snugnet
