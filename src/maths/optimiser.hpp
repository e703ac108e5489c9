#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "maths/portable.hpp"

namespace snugnet {

/// What changes from one mini-batch to the next. It lives in device memory, so that a captured graph replays.
struct StepScalars {
  uint64_t seed = 0;
  int64_t iteration = 0;
  int64_t first_image = 0;  // this mini-batch's place in the batch
  float learning_rate = 0;
  // Adam's moments start at zero, and have by now grown to these shares of their true size.
  float bias_correction1 = 1;
  float bias_correction2 = 1;
  // How far the weights' moving average moves towards the weights, and then the weights towards it.
  float towards_weights = 0;
  float towards_average = 0;
  int64_t restarted = 0;  // the optimiser's state was zero after this iteration
};

struct SgdRule {
  float momentum = 0;
  float decay = 0;
  float batch = 1;  // gradients are sums over this many images
  float rate_scale = 1;

  /// `velocity` already holds this batch's gradient, and is left ready to take the next one's.
  SNUGNET_PORTABLE void apply(float& value, float& velocity, float learning_rate, bool decays) const {
    const float total = velocity + (decays ? decay * batch * value : 0);
    value -= learning_rate * rate_scale / batch * total;
    velocity = momentum * total;
  }
};

/// Adam, AdamW or AdaGrad: each weight's step is divided by the size that its gradient has had.
struct AdamRule {
  float beta1 = 0;  // these two are Adam's
  float beta2 = 0;
  float epsilon = 0;
  float decay = 0;  // added to the whole batch's gradient, as an L2 penalty
  float rate_scale = 1;
  float decoupled_decay = 0;  // AdamW's, which bypasses the moments
  int64_t trains_from = 1;

  struct Moments {
    float mean;
    float squares;
  };

  SNUGNET_PORTABLE float decay_step(float value, const StepScalars& now) const {
    return now.learning_rate * rate_scale * decoupled_decay * value;
  }

  /// It has no mean, and never forgets a square.
  SNUGNET_PORTABLE float adagrad(float gradient, Moments& kept, const StepScalars& now) const {
    kept.squares += square(gradient);
    return now.learning_rate * rate_scale * gradient / (sqrtf(kept.squares) + epsilon);
  }

  SNUGNET_PORTABLE float adam(float gradient, Moments& kept, const StepScalars& now) const {
    kept.mean = beta1 * kept.mean + (1 - beta1) * gradient;
    kept.squares = beta2 * kept.squares + (1 - beta2) * square(gradient);
    // The moments of weights that thawed on the way are younger than the others.
    const auto grown = [&](float beta, float usual) {
      return trains_from > now.restarted + 1 ? 1 - powf(beta, static_cast<float>(now.iteration - trains_from + 1))
                                             : usual;
    };
    return now.learning_rate * rate_scale * (kept.mean / grown(beta1, now.bias_correction1)) /
           (sqrtf(kept.squares / grown(beta2, now.bias_correction2)) + epsilon);
  }
};

/// Keeps fp16 gradients in range. It steers by the largest gradient rather than by overflows alone, because each
/// overflow costs an update. Gradients here are sums over a batch and start out large, so the scale starts below 1.
struct LossScale {
  float scale = 1 / 16.F;
  float largest = 0;       // the largest scaled gradient of this batch; infinite after an overflow
  int32_t calm_steps = 0;  // in a row, with room to grow
  int32_t skipped = 0;     // updates lost to overflow

  SNUGNET_PORTABLE static float magnitude(float gradient) {
    return fabsf(gradient) <= FLT_MAX ? fabsf(gradient) : INFINITY;  // NaN too
  }

  SNUGNET_PORTABLE bool overflowed() const { return largest > FLT_MAX; }

  SNUGNET_PORTABLE void adjust() {
    if (overflowed()) {
      scale /= 4;
      calm_steps = -200;  // the overflow may have been in a tensor that `largest` does not see
      ++skipped;
    } else if (largest > 0x1p13F) {
      scale /= 2;
    } else if (largest > 0x1p10F) {
      calm_steps = calm_steps < 0 ? calm_steps + 1 : 0;
    } else if (++calm_steps >= 10) {
      scale *= 2;
      calm_steps = 0;
    }
    scale = clamped(scale, 0x1p-20F, 0x1p15F);
    largest = 0;
  }
};

}  // namespace snugnet
