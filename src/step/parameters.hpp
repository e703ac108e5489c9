#pragma once

#include "step/step.hpp"

namespace snugnet {

inline bool scales_loss(const Target& target) { return target.precision == DataType::fp16; }

/// Fills step.parameters and step.buckets. Without an optimiser, nothing is trained.
void place_parameters(Step& step, const Network& network, const std::optional<Optimiser>& optimiser);

}  // namespace snugnet
