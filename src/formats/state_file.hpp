#pragma once

// The file beside a checkpoint's weights. docs/formats.md gives its layout.

#include <optional>

#include "base/file.hpp"
#include "graph/training_state.hpp"

namespace snugnet {

/// `weights_checksum` ties the state to one .weights file.
void write_state_file(const Path& path, const TrainingState& state, uint32_t weights_checksum);

/// Nothing if it was written for other weights. Throws InputError if it is damaged, or from a later release.
std::optional<TrainingState> read_state_file(const Path& path, const Network& network, uint32_t weights_checksum);

}  // namespace snugnet
