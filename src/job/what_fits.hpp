#pragma once

// The searches behind subdivisions=auto, and behind the advice for a job that does not fit. A model fits if its floor
// is within the context's budget.

#include <optional>

#include "graph/recipe.hpp"
#include "job/fitting.hpp"

namespace snugnet {

/// With tiles or without.
using FloorOf = Bytes (Fitting::*)();

/// The fewest subdivisions (steps of gradient accumulation), above the model's own, with which it fits. The ranks must
/// be able to share its own.
std::optional<int64_t> subdivisions_within(const Model& model, const DeviceContext& context, FloorOf floor);

/// The largest smaller input, in steps of 32 and of about the same shape, with which it fits.
std::optional<Size> size_within(const Model& model, const DeviceContext& context);

}  // namespace snugnet
