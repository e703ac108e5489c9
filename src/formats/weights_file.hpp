#pragma once

// A file of weights in either format: Darknet's, or safetensors.

#include "base/file.hpp"
#include "graph/weights.hpp"

namespace snugnet {

/// Tells weights from a model file, where an argument may be either: by its ending, or else by not being text.
bool is_weights_file(const Path& path);

/// Reads the file over `weights`, which must have a vector for each parameter. A partial file leaves the later layers
/// as they were. Returns how many leading layers it covers. Throws InputError, and then changes nothing.
int read_weights(const Path& path, const Network& network, Weights& weights);

/// The network that the file fits, if that is this one with another count of classes, joints or input channels.
std::optional<Network> variant_for(const Path& path, const Network& network);

}  // namespace snugnet
