#pragma once

#include <cmath>
#include <cstdint>

#include "maths/threads.hpp"

namespace snugnet {

/// The softmax of value(0) to value(count - 1).
template <class Value>
class Softmax {
 public:
  template <class Threads = Alone>
  SNUGNET_PORTABLE Softmax(int64_t count, const Value& value, Threads threads = {})
      : value_(value), largest_(value(0)) {
    for (int64_t index = threads.rank; index < count; index += threads.size) largest_ = greater(largest_, value(index));
    largest_ = threads.reduce(largest_, [](float a, float b) { return greater(a, b); });
    float sum = 0;
    for (int64_t index = threads.rank; index < count; index += threads.size) sum += expf(value(index) - largest_);
    log_sum_ = logf(threads.reduce(sum, [](float a, float b) { return a + b; }));
  }

  SNUGNET_PORTABLE float logarithm(int64_t index) const { return (value_(index) - largest_) - log_sum_; }
  SNUGNET_PORTABLE float operator()(int64_t index) const { return expf(logarithm(index)); }

 private:
  Value value_;
  float largest_;
  float log_sum_ = 0;
};

/// The loss is cross-entropy, whose gradient is probability minus target. As in Darknet, the temperature does not
/// scale that, and a squared error on the probabilities adds the very same gradient again.
struct ClassRules {
  float temperature = 1;
  float label_smoothing = 0;  // the part of a class's target that is spread over the others
  float squared_error = 0;    // its weight

  SNUGNET_PORTABLE float smoothed(float target, int64_t classes) const {
    if (classes == 1) return target;
    return target * (1 - label_smoothing) + (1 - target) * label_smoothing / static_cast<float>(classes - 1);
  }

  SNUGNET_PORTABLE float gradient(float probability, float target) const {
    return (1 + squared_error) * (probability - target);
  }

  /// One class's part. With a squared error, Darknet reports the mean of the two losses.
  SNUGNET_PORTABLE float loss(float log_probability, float target) const {
    const float entropy = -target * log_probability;
    return squared_error > 0 ? (entropy + square(expf(log_probability) - target)) / 2 : entropy;
  }

  bool operator==(const ClassRules&) const = default;
};

}  // namespace snugnet
