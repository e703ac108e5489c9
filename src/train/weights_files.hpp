#pragma once

// The ways in which jobs take a file of weights.

#include "base/file.hpp"
#include "formats/model_file.hpp"
#include "graph/weights.hpp"

namespace snugnet {

/// Refuses a partial file.
Weights read_whole_weights(const Path& file, const Network& network);

/// Reads a whole or partial file over `weights`, and returns how many layers it covers. With `fine_tune`, the file may
/// be for another count of classes or of input channels. `source` is for a command that a refusal offers.
int read_starting_weights(const Path& file, const ModelSource& source, const Network& network, bool fine_tune,
                          Weights& weights);

/// Copies the weights of the first `count` layers from `file` to `out`.
void write_first_layers(const Path& file, const Network& network, int64_t count, const Path& out);

}  // namespace snugnet
