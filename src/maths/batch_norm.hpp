#pragma once

#include <cmath>
#include <cstdint>

#include "maths/portable.hpp"

namespace snugnet {

/// gain * x + offset.
struct Line {
  float gain = 1;
  float offset = 0;

  SNUGNET_PORTABLE float operator()(float x) const { return gain * x + offset; }
};

/// A Line for each channel of an image. The last stands for any further ones.
struct ChannelLines {
  static constexpr int count = 4;
  Line lines[count];

  /// By comparisons, since an index would make a GPU keep the array on a stack.
  SNUGNET_PORTABLE Line operator[](int channel) const {
    Line line = lines[0];
    for (int index = 1; index < count; ++index) {
      if (channel >= index) line = lines[index];
    }
    return line;
  }
};

/// Per-channel terms before an activation: none, a bias alone, or all four of batch norm.
struct ChannelTerms {
  const float* bias = nullptr;
  const float* scale = nullptr;
  const float* mean = nullptr;
  const float* variance = nullptr;
  float epsilon = 0;
  const float* prior_bias = nullptr;  // added before a frozen batch norm

  SNUGNET_PORTABLE float inverse_deviation(int64_t channel) const { return 1 / sqrtf(variance[channel] + epsilon); }
  SNUGNET_PORTABLE float centre(int64_t channel) const {
    return scale != nullptr ? mean[channel] - (prior_bias != nullptr ? prior_bias[channel] : 0) : 0;
  }

  SNUGNET_PORTABLE Line line(int64_t channel) const {
    const float gain = scale != nullptr ? scale[channel] * inverse_deviation(channel) : 1;
    return {gain, (bias != nullptr ? bias[channel] : 0) - gain * centre(channel)};
  }
};

/// Where a mini-batch's statistics go.
struct Statistics {
  float* mean = nullptr;
  float* variance = nullptr;
  float* running_mean = nullptr;  // may be null, with running_variance
  float* running_variance = nullptr;
  float momentum = 0;
  const float* prior_bias = nullptr;  // which the sums leave out, since it moves only the running mean

  /// The sums are of x - origin and its square. An origin among the data keeps the variance from cancelling.
  SNUGNET_PORTABLE void finish(int64_t channel, float origin, double sum, double squares, int64_t count) const {
    // Every load comes before the first store, or a GPU would wait for them one by one.
    const bool runs = running_mean != nullptr;
    const float earlier_mean = runs ? running_mean[channel] : 0;
    const float earlier_variance = runs ? running_variance[channel] : 0;
    const float bias = prior_bias != nullptr ? prior_bias[channel] : 0;
    const double shift = sum / static_cast<double>(count);
    const float spread = greater(static_cast<float>(squares / static_cast<double>(count) - shift * shift), 0);
    const float centre = origin + static_cast<float>(shift);
    mean[channel] = centre;
    variance[channel] = spread;
    if (!runs) return;
    const float unbiased = count > 1 ? spread * static_cast<float>(count) / static_cast<float>(count - 1) : spread;
    running_mean[channel] = earlier_mean + momentum * (centre + bias - earlier_mean);
    running_variance[channel] = earlier_variance + momentum * (unbiased - earlier_variance);
  }
};

/// Where the gradients of ChannelTerms are added up.
struct ChannelGradients {
  float* bias = nullptr;
  float* scale = nullptr;
  float* prior_bias = nullptr;

  /// With g the gradient before the activation, the sums are of g and of g * (x - centre). Returns the part of the
  /// input's gradient that flows through the statistics: the whole is line.gain * g + result(x).
  SNUGNET_PORTABLE Line finish(int64_t channel, const ChannelTerms& terms, double sum, double moment,
                               int64_t count) const {
    const float earlier_bias = bias != nullptr ? bias[channel] : 0;
    Line line = {0, 0};
    if (terms.scale != nullptr) {
      const float earlier_scale = scale != nullptr ? scale[channel] : 0;
      const float inverse = terms.inverse_deviation(channel);
      const float share = terms.line(channel).gain / static_cast<float>(count);
      const float gain = -share * static_cast<float>(moment) * square(inverse);
      line = {gain, -share * static_cast<float>(sum) - gain * terms.mean[channel]};
      if (scale != nullptr) scale[channel] = earlier_scale + static_cast<float>(moment) * inverse;
      if (prior_bias != nullptr) prior_bias[channel] += terms.line(channel).gain * static_cast<float>(sum);
    }
    if (bias != nullptr) bias[channel] = earlier_bias + static_cast<float>(sum);
    return line;
  }
};

}  // namespace snugnet
