#pragma once

#include "step/step.hpp"

namespace snugnet {

inline bool scales_loss(const Target& target) { return target.precision == DataType::fp16; }

/// Fills step.parameters. The first `fixed_layers` are never trained, and get no optimiser state.
void add_parameters(Step& step, const Network& network, int fixed_layers, const Optimiser& optimiser = {});

}  // namespace snugnet
