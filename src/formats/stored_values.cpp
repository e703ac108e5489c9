#include "formats/stored_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace snugnet {

bool is_negative_variance(const Parameter& parameter, std::span<const float> values) {
  return parameter.kind == Parameter::Kind::running_variance &&
         std::ranges::any_of(values, [](float value) { return value < 0; });
}

void check_stored_values(const Parameter& parameter, std::span<const float> values, std::string_view owner,
                         const Location& where) {
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw InputError(where, fmt::format("{} holds values that are NaN or infinite", owner),
                     "The training that wrote them had diverged, or the file is damaged. Use an earlier checkpoint.");
  }
  if (is_negative_variance(parameter, values)) {
    throw InputError(where, fmt::format("{} holds a negative variance", owner),
                     "These are the weights of another model of the same size, or the file is damaged.");
  }
}

}  // namespace snugnet
