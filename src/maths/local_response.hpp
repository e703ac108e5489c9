#pragma once

#include <cmath>

#include "maths/portable.hpp"

namespace snugnet {

/// Local response normalisation: x / (kappa + alpha * the sum of the squares in a window of channels) ^ beta.
struct ResponseRule {
  int size = 5;
  float alpha = 1e-4F;
  float beta = 0.75F;
  float kappa = 1;
  bool averages = false;  // the mean of the squares in place of their sum

  bool operator==(const ResponseRule&) const = default;
};

/// The rule on the channels of one pixel. Windows are cut at the ends.
template <class Element>
struct LocalResponseAt {
  const ResponseRule& rule;
  const Element* x;
  int channels;

  SNUGNET_PORTABLE float value(int channel) const { return at(channel) * damping(base(channel)); }

  SNUGNET_PORTABLE float gradient(int channel, const Element* dy) const {
    float own = 0;
    float through_windows = 0;
    for (int other = cut(channel - after()); other < cut(channel + before() + 1); ++other) {
      const float whole = base(other);
      const float damped = static_cast<float>(dy[other]) * damping(whole);
      if (other == channel) own = damped;
      through_windows += weight(other) * damped * at(other) / whole;
    }
    return own - 2 * rule.beta * at(channel) * through_windows;
  }

 private:
  SNUGNET_PORTABLE float at(int channel) const { return x[channel]; }
  SNUGNET_PORTABLE int before() const { return (rule.size - 1) / 2; }
  SNUGNET_PORTABLE int after() const { return rule.size / 2; }
  SNUGNET_PORTABLE int cut(int channel) const { return channel < 0 ? 0 : channel < channels ? channel : channels; }

  SNUGNET_PORTABLE float weight(int channel) const {
    const int count = cut(channel + after() + 1) - cut(channel - before());
    return rule.averages ? rule.alpha / static_cast<float>(count) : rule.alpha;
  }

  SNUGNET_PORTABLE float base(int channel) const {
    float squares = 0;
    for (int other = cut(channel - before()); other < cut(channel + after() + 1); ++other) squares += square(at(other));
    return rule.kappa + weight(channel) * squares;
  }

  SNUGNET_PORTABLE float damping(float whole) const {
    // Nearly every model has this beta, for which roots are several times faster.
    return rule.beta == 0.75F ? 1 / sqrtf(whole * sqrtf(whole)) : powf(whole, -rule.beta);
  }
};

}  // namespace snugnet
