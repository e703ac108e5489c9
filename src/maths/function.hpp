#pragma once

#include "maths/activation.hpp"

namespace snugnet {

/// Arithmetic on one value, a, or on two, a and b. Slopes at kinks and ties are PyTorch's.
struct Function {
  enum Kind : uint8_t {
    line,   // first * a + second
    power,  // a ^ first
    exp,
    log,
    abs,
    erf,
    softplus,
    clamp,     // to between first and second
    add,       // a + first * b
    multiply,  // first * a * b
    divide,
    maximum,
    // These pass no gradient on.
    detach,
    floor,
    less,
    equal,
  };

  Kind kind = line;
  float first = 1;
  float second = 0;

  bool operator==(const Function&) const = default;

  constexpr bool is_binary() const { return (kind >= add && kind <= maximum) || kind >= less; }
  constexpr bool is_differentiable() const { return kind < detach; }

  SNUGNET_PORTABLE float value_at(float a, float b) const {
    switch (kind) {
      case line: return first * a + second;
      case power: return raised(a, first);
      case exp: return expf(a);
      case log: return logf(a);
      case abs: return fabsf(a);
      case erf: return erff(a);
      case softplus: return a > 20 ? a : log1pf(expf(a));
      case clamp: return clamped(a, first, second);
      case add: return a + first * b;
      case multiply: return first * a * b;
      case divide: return a / b;
      case maximum: return a > b || a != a ? a : b;
      case detach: return a;
      case floor: return floorf(a);
      case less: return a < b ? 1 : 0;
      default: return a == b ? 1 : 0;
    }
  }

  SNUGNET_PORTABLE float slope_in_a(float a, float b) const {
    switch (kind) {
      case line: return first;
      case power: return first == 0 ? 0 : first * raised(a, first - 1);
      case exp: return expf(a);
      case log: return 1 / a;
      case abs: return a > 0 ? 1 : a < 0 ? -1 : 0;
      case erf: return 1.12837917F * expf(-a * a);
      case softplus: return logistic(a);
      case clamp: return a >= first && a <= second ? 1 : 0;
      case add: return 1;
      case multiply: return first * b;
      case divide: return 1 / b;
      default: return a > b ? 1 : a == b ? 0.5F : 0;
    }
  }

  SNUGNET_PORTABLE float slope_in_b(float a, float b) const {
    return kind == add ? first : kind == divide ? -a / b / b : slope_in_a(b, a);
  }

 private:
  SNUGNET_PORTABLE static float raised(float base, float exponent) {
    return exponent == 1 ? base : exponent == 2 ? base * base : powf(base, exponent);
  }
};

}  // namespace snugnet
