#pragma once

// The ways in which jobs take a .weights file. Not public.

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

}  // namespace snugnet
