#pragma once

#include "maths/optimiser.hpp"
#include "maths/random.hpp"

namespace snugnet {

/// One image's dropout mask. It is a function of position, so the backward pass needs no stored copy.
class DropoutMask {
 public:
  SNUGNET_PORTABLE DropoutMask(const StepScalars& step, int layer, int64_t image, float probability)
      : random_(step.seed, Draw::dropout, step.iteration,
                (static_cast<uint64_t>(layer) << 32U) + step.first_image + image),
        probability_(probability) {}

  /// `element` counts through the image's pixels, channel by channel within each.
  SNUGNET_PORTABLE float factor(int64_t element) const {
    return random_.uniform_at(element) < probability_ ? 0 : 1 / (1 - probability_);
  }

 private:
  Random random_;
  float probability_;
};

}  // namespace snugnet
