#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "maths/portable.hpp"

namespace snugnet {

/// A function of each value by itself.
struct Activation {
  enum Kind : uint8_t {
    // The common ones, each with loops of its own.
    linear,
    relu,
    leaky,
    logistic,
    swish,
    mish,
    hard_swish,
    erf_gelu,
    // The rare ones, which share theirs.
    relu6,
    ramp,
    elu,
    selu,
    gelu,  // by tanh
    tanh,
    scaled_tanh,  // LeCun's
    loggy,
    hardtan,
    hard_sigmoid,
    lhtan,
    plse,
    stair,
    hard_mish,
  };

  Kind kind;
  float negative_slope;  // of `leaky`

  constexpr Activation(Kind function = linear, float slope = 0.01F) : kind(function), negative_slope(slope) {}
  bool operator==(const Activation&) const = default;

  /// Whether the slope at the output equals the slope at the input, so that the output may replace the input.
  constexpr bool slope_survives() const {
    return kind == linear || kind == relu || kind == ramp || (kind == leaky && negative_slope >= 0);
  }

  /// Whether a FusedCurve can stand for it.
  constexpr bool is_fusable() const { return kind <= relu6 && kind != logistic && kind != erf_gelu; }
};

/// e^x to about one part in a million, without a library call.
SNUGNET_PORTABLE float quick_exp(float x) {
#ifdef __CUDA_ARCH__
  float power;  // __expf would spend instructions on subnormal results
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * 1.44269504F));
  return power;
#else
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to a whole number and leaves n in the low bits.
  const float bounded = clamped(x, -87, 87);
  const float shifted = bounded * 1.44269504F + 0x1.8p23F;
  const float n = shifted - 0x1.8p23F;
  const float r = (bounded - n * 0.693359375F) + n * 2.12194440e-4F;
  const float series = 1 + r * (1 + r * (0.5F + r * (1 / 6.F + r * (1 / 24.F + r * (1 / 120.F + r * (1 / 720.F))))));
  return series * std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127U) << 23U);
#endif
}

SNUGNET_PORTABLE float quick_reciprocal(float x) {
#ifdef __CUDA_ARCH__
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(x));
  return reciprocal;
#else
  return 1 / x;
#endif
}

SNUGNET_PORTABLE float logistic(float x) { return quick_reciprocal(1 + quick_exp(-x)); }

// Mish is x tanh(ln(1 + e^x)) = x n / (n + 2) with n = e^x (e^x + 2). Beyond this point the fraction is 1.
inline constexpr float mish_saturation = 20;

/// The normal distribution at a point.
struct Gaussian {
  float density, below;

  /// By Abramowitz and Stegun's 26.2.17, to within 1e-7. It shares the exponential, which erff would not.
  SNUGNET_PORTABLE explicit Gaussian(float x) : density(0.39894228F * quick_exp(-0.5F * x * x)) {
    const float t = quick_reciprocal(1 + 0.2316419F * fabsf(x));
    const float series = 0.31938153F + t * (-0.35656378F + t * (1.7814779F + t * (-1.821256F + t * 1.3302744F)));
    below = x > 0 ? 1 - density * t * series : density * t * series;
  }
};

template <Activation::Kind kind>
SNUGNET_PORTABLE float activate(float x) {
  if constexpr (kind == Activation::relu) return greater(x, 0);
  if constexpr (kind == Activation::logistic) return logistic(x);
  if constexpr (kind == Activation::swish) return x * logistic(x);
  if constexpr (kind == Activation::hard_swish) return x * clamped(x * (1 / 6.F) + 0.5F, 0, 1);
  if constexpr (kind == Activation::erf_gelu) return x * Gaussian(x).below;
  if constexpr (kind == Activation::mish) {
    const float e = quick_exp(lesser(x, mish_saturation));
    const float n = e * (e + 2);
    return x * (n * quick_reciprocal(n + 2));
  }
  return x;
}

/// The derivative of activate() at x.
template <Activation::Kind kind>
SNUGNET_PORTABLE float slope(float x) {
  if constexpr (kind == Activation::relu) return x > 0 ? 1.F : 0.F;
  if constexpr (kind == Activation::hard_swish) return x <= -3 ? 0.F : x < 3 ? x * (1 / 3.F) + 0.5F : 1.F;
  if constexpr (kind == Activation::erf_gelu) {
    const Gaussian gaussian(x);
    return gaussian.below + x * gaussian.density;
  }
  if constexpr (kind == Activation::logistic || kind == Activation::swish) {
    const float s = logistic(x);
    return kind == Activation::logistic ? s * (1 - s) : s + x * s * (1 - s);
  }
  if constexpr (kind == Activation::mish) {
    const float bounded = lesser(x, mish_saturation);
    const float e = quick_exp(bounded);
    const float n = e * (e + 2);
    const float inverse = quick_reciprocal(n + 2);
    return inverse * (n + 4 * bounded * inverse * e * (e + 1));
  }
  return 1;
}

template <Activation::Kind kind>
struct CommonCurve {
  SNUGNET_PORTABLE float value_at(float x) const { return activate<kind>(x); }
  SNUGNET_PORTABLE float slope_at(float x) const { return slope<kind>(x); }
};

struct LeakyCurve {
  float negative_slope;

  SNUGNET_PORTABLE float value_at(float x) const { return x > 0 ? x : negative_slope * x; }
  SNUGNET_PORTABLE float slope_at(float x) const { return x > 0 ? 1.F : negative_slope; }
};

/// At a kink, the slope is the one on its left, unless that on its right is 0.
struct RareCurve {
  Activation::Kind kind;

  SNUGNET_PORTABLE float value_at(float x) const { return at(x).value; }
  SNUGNET_PORTABLE float slope_at(float x) const { return at(x).slope; }

 private:
  struct Point {
    float value, slope;
  };

  /// Of slope `inner` between `low` and `high`, where it passes through 0, and of slope `outer` beyond.
  SNUGNET_PORTABLE static Point bent(float x, float low, float high, float inner, float outer) {
    const float middle = clamped(x, low, high);
    return {inner * middle + outer * (x - middle), x > low && (x < high || (x == high && outer != 0)) ? inner : outer};
  }

  /// height * tanh(rate * x).
  SNUGNET_PORTABLE static Point sigmoid(float x, float height, float rate) {
    const float s = logistic(2 * rate * x);
    return {height * (2 * s - 1), 4 * height * rate * s * (1 - s)};
  }

  SNUGNET_PORTABLE static Point exponential(float x, float gain, float depth) {
    const float e = quick_exp(lesser(x, 0));
    return x > 0 ? Point{gain * x, gain} : Point{gain * depth * (e - 1), gain * depth * e};
  }

  SNUGNET_PORTABLE Point at(float x) const {
    switch (kind) {
      case Activation::relu6: return bent(x, 0, 6, 1, 0);
      case Activation::ramp: return bent(x, 0, INFINITY, 1.1F, 0.1F);
      case Activation::elu: return exponential(x, 1, 1);
      case Activation::selu: return exponential(x, 1.0507F, 1.6732F);
      case Activation::tanh: return sigmoid(x, 1, 1);
      case Activation::scaled_tanh: return sigmoid(x, 1.7159F, 2 / 3.F);
      case Activation::loggy: return sigmoid(x, 1, 0.5F);
      case Activation::hardtan: return bent(x, -1, 1, 1, 0);
      case Activation::hard_sigmoid: {
        const Point point = bent(x, -3, 3, 1 / 6.F, 0);
        return {point.value + 0.5F, point.slope};
      }
      case Activation::lhtan: return bent(x, 0, 1, 1, 0.001F);
      case Activation::hard_mish: return x > 0 ? Point{x, 1} : x > -2 ? Point{x * x / 2 + x, x + 1} : Point{0, 0};
      case Activation::plse: {
        const Point point = bent(x, -4, 4, 0.125F, 0.01F);
        return {point.value + 0.5F, point.slope};
      }
      case Activation::gelu: {
        const float s = logistic(2 * x * (0.797885F + 0.035677F * x * x));
        return {x * s, s + 2 * x * s * (1 - s) * (0.797885F + 3 * 0.035677F * x * x)};
      }
      case Activation::stair: {  // level from each even number to the next odd one, then rising by 1
        const float steps = ceilf(x / 2) - 1;
        const Point rise = bent(x - 2 * steps - 1, 0, 1, 1, 0);
        return {steps + rise.value, rise.slope};
      }
      default: return {NAN, NAN};
    }
  }
};

/// The activations that other kernels take in. It chooses as it runs, so that those are compiled once for them all.
class FusedCurve {
 public:
  explicit FusedCurve(Activation activation)
      : kind_(activation.kind),
        rectifier_{kind_ == Activation::linear  ? 1
                   : kind_ == Activation::leaky ? activation.negative_slope
                                                : 0,
                   kind_ == Activation::relu6 ? 6 : INFINITY} {}

  template <class Body>
  SNUGNET_PORTABLE void with(const Body& body) const {
    if (kind_ == Activation::swish) return body(CommonCurve<Activation::swish>{});
    if (kind_ == Activation::mish) return body(CommonCurve<Activation::mish>{});
    if (kind_ == Activation::hard_swish) return body(CommonCurve<Activation::hard_swish>{});
    body(rectifier_);
  }

 private:
  struct Rectifier {
    float negative_slope, ceiling;

    // Sums, because nvcc makes a branch of a choice between the members.
    SNUGNET_PORTABLE float value_at(float x) const {
      return fminf(fmaxf(x, 0), ceiling) + negative_slope * lesser(x, 0);
    }
    SNUGNET_PORTABLE float slope_at(float x) const {
      const float positive = x > 0 ? 1.F : 0.F;
      return negative_slope * (1 - positive) + (x < ceiling ? positive : 0.F);
    }
  };

  Activation::Kind kind_;
  Rectifier rectifier_;
};

/// Calls `body` with the activation's curve, whose type keeps the choice out of its loops.
template <class Body>
void with_activation(Activation activation, const Body& body) {
  switch (activation.kind) {
    case Activation::linear: return body(CommonCurve<Activation::linear>{});
    case Activation::relu: return body(CommonCurve<Activation::relu>{});
    case Activation::leaky: return body(LeakyCurve{activation.negative_slope});
    case Activation::logistic: return body(CommonCurve<Activation::logistic>{});
    case Activation::swish: return body(CommonCurve<Activation::swish>{});
    case Activation::mish: return body(CommonCurve<Activation::mish>{});
    case Activation::hard_swish: return body(CommonCurve<Activation::hard_swish>{});
    case Activation::erf_gelu: return body(CommonCurve<Activation::erf_gelu>{});
    default: return body(RareCurve{activation.kind});
  }
}

}  // namespace snugnet
