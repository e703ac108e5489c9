#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace snugnet {

/// An index into Network::parameters.
using ParameterId = int;

/// As an iteration: after the end of any run.
inline constexpr int64_t never = INT64_MAX;

/// How a parameter's values are drawn before training.
struct Initialiser {
  enum class Kind : uint8_t {
    by_fan_in,  // uniform, up to the root of 2 / fan-in either way
    uniform,    // up to `size`, either way
    normal,     // with a deviation of `size`
    constant,
  };

  Kind kind = Kind::by_fan_in;
  float size = 0;
};

/// How the optimiser treats some parameters.
struct ParameterGroup {
  float rate_scale = 1;        // on the schedule's learning rate
  std::optional<float> decay;  // in place of the optimiser's

  bool operator==(const ParameterGroup&) const = default;
};

/// A named tensor that lasts from one iteration to the next. Several nodes may share one.
struct Parameter {
  enum class Kind : uint8_t { weight, bias, scale, running_mean, running_variance };

  // Its operation states these three.
  std::string name;
  Kind kind = Kind::weight;
  std::vector<int64_t> shape;  // as PyTorch has it, the last dimension fastest

  int layer = 0;            // of the first node that uses it
  int group = 0;            // an index into Network::groups
  int64_t trains_from = 1;  // the first iteration whose gradient changes it, or `never`
  Initialiser initialiser;

  /// Batch norm moves these itself. They have no gradient.
  bool is_statistic() const { return kind == Kind::running_mean || kind == Kind::running_variance; }

  int64_t elements() const {
    int64_t product = 1;
    for (const int64_t length : shape) product = checked_product({product, length});
    return product;
  }
};

}  // namespace snugnet
