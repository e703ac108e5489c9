#pragma once

#include "graph/weights.hpp"

namespace snugnet {

enum class Backbone : uint8_t { random, pretrained };

/// initial_weights(), but with heads that start from a prior: no object anywhere, every box its anchor, every class as
/// likely, every joint in the middle. Random outputs would send a large, meaningless gradient through all the layers
/// before. Only a classifier or a pose model with a random backbone learns sooner from the usual draw, and keeps it.
Weights starting_weights(const Network& network, uint64_t seed, Backbone backbone);

/// Copies what fits of the `covered` first layers of a network that differs only in its counts of classes and of input
/// channels. A detector's heads keep what they know of boxes and objectness. Returns how many layers were taken whole.
int transfer_weights(const Network& from, const Weights& given, int covered, const Network& to, Weights& weights);

}  // namespace snugnet
