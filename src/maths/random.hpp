#pragma once

#include <cstdint>

#include "maths/portable.hpp"

namespace snugnet {

/// What a stream of random numbers is for, so that no two uses share one. The values are part of what a seed means.
enum class Draw : uint8_t {
  weights = 1,
  input_size = 2,
  sample = 3,
  dropout = 4,
  generated_data = 5,
  learning_rate = 6,
  plan_search = 7,
  crop = 8,
  epoch = 9,
  anchors = 10,
  uniform = 11,
  hold_out = 12
};

/// A SplitMix64 stream that is a function of its key alone: never of a thread, a rank or an earlier draw.
class Random {
 public:
  SNUGNET_PORTABLE Random(uint64_t seed, Draw purpose, uint64_t first_key = 0, uint64_t second_key = 0)
      : state_(mix(mix(mix(mix(seed) + static_cast<uint64_t>(purpose)) + first_key) + second_key)) {}

  SNUGNET_PORTABLE uint64_t bits() { return mix(state_ += increment); }

  /// In [0, 1).
  SNUGNET_PORTABLE float uniform() { return to_unit(bits()); }
  SNUGNET_PORTABLE float uniform(float low, float high) { return low + (high - low) * uniform(); }

  /// The value that uniform() would give after `position` other draws.
  SNUGNET_PORTABLE float uniform_at(uint64_t position) const {
    return to_unit(mix(state_ + (position + 1) * increment));
  }

  /// In [0, count).
  SNUGNET_PORTABLE int64_t below(int64_t count) { return static_cast<int64_t>(bits() % static_cast<uint64_t>(count)); }

  SNUGNET_PORTABLE bool coin() { return (bits() >> 63U) != 0; }

  /// Uniform between 1 and `limit`, then inverted half of the time.
  SNUGNET_PORTABLE float factor(float limit) {
    const float value = uniform(1, limit);
    return coin() ? value : 1 / value;
  }

 private:
  static constexpr uint64_t increment = 0x9E3779B97F4A7C15;

  SNUGNET_PORTABLE static uint64_t mix(uint64_t value) {
    value = (value ^ (value >> 30U)) * 0xBF58476D1CE4E5B9;
    value = (value ^ (value >> 27U)) * 0x94D049BB133111EB;
    return value ^ (value >> 31U);
  }
  SNUGNET_PORTABLE static float to_unit(uint64_t value) { return static_cast<float>(value >> 40U) * 0x1p-24F; }

  uint64_t state_;
};

}  // namespace snugnet
