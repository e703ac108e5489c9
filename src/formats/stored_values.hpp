#pragma once

#include <span>

#include "base/error.hpp"
#include "graph/parameter.hpp"

namespace snugnet {

bool is_negative_variance(const Parameter& parameter, std::span<const float> values);

/// Throws InputError for values in a file that no sound training leaves. `owner` is the layer or tensor that has them.
void check_stored_values(const Parameter& parameter, std::span<const float> values, std::string_view owner,
                         const Location& where);

}  // namespace snugnet
