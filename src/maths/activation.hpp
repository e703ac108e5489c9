#pragma once

#include <bit>
#include <cstdint>

#include "maths/portable.hpp"

namespace snugnet {

enum class Activation : uint8_t { linear, relu, leaky, logistic, swish, mish };

inline constexpr float leaky_slope = 0.1F;

/// Whether the slope at the output equals the slope at the input, so that the output may replace the input.
constexpr bool slope_survives(Activation activation) {
  return activation == Activation::linear || activation == Activation::relu || activation == Activation::leaky;
}

/// e^x to about one part in a million, without a library call.
SNUGNET_PORTABLE float quick_exp(float x) {
#ifdef __CUDA_ARCH__
  return __expf(x);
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
  return __fdividef(1, x);
#else
  return 1 / x;
#endif
}

SNUGNET_PORTABLE float logistic(float x) { return quick_reciprocal(1 + quick_exp(-x)); }

// Mish is x tanh(ln(1 + e^x)) = x n / (n + 2) with n = e^x (e^x + 2). Beyond this point the fraction is 1.
inline constexpr float mish_saturation = 20;

template <Activation kind>
SNUGNET_PORTABLE float activate(float x) {
  if constexpr (kind == Activation::relu) return greater(x, 0);
  if constexpr (kind == Activation::leaky) return x > 0 ? x : leaky_slope * x;
  if constexpr (kind == Activation::logistic) return logistic(x);
  if constexpr (kind == Activation::swish) return x * logistic(x);
  if constexpr (kind == Activation::mish) {
    const float e = quick_exp(lesser(x, mish_saturation));
    const float n = e * (e + 2);
    return x * (n * quick_reciprocal(n + 2));
  }
  return x;
}

/// The derivative of activate() at x.
template <Activation kind>
SNUGNET_PORTABLE float slope(float x) {
  if constexpr (kind == Activation::relu) return x > 0 ? 1.F : 0.F;
  if constexpr (kind == Activation::leaky) return x > 0 ? 1.F : leaky_slope;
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

template <Activation kind>
struct ActivationTag {
  static constexpr Activation value = kind;
};

/// Calls `body` with the activation as a compile-time tag, which keeps the choice out of its loops.
template <class Body>
void with_activation(Activation activation, const Body& body) {
  switch (activation) {
    case Activation::linear: return body(ActivationTag<Activation::linear>{});
    case Activation::relu: return body(ActivationTag<Activation::relu>{});
    case Activation::leaky: return body(ActivationTag<Activation::leaky>{});
    case Activation::logistic: return body(ActivationTag<Activation::logistic>{});
    case Activation::swish: return body(ActivationTag<Activation::swish>{});
    case Activation::mish: return body(ActivationTag<Activation::mish>{});
  }
}

}  // namespace snugnet
