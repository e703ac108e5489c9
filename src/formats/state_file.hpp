#pragma once

// The file beside a checkpoint's weights. docs/formats.md gives its layout.

#include <optional>

#include "base/file.hpp"
#include "formats/run_record.hpp"
#include "graph/training_state.hpp"

namespace snugnet {

/// `weights_checksum` ties the state to one .weights file.
void write_state_file(const Path& path, const Network& network, const TrainingState& state, const RunRecord& record,
                      uint32_t weights_checksum);

/// That of the weights that the file claims to be for. Only its header is read. Nothing if it has none.
std::optional<uint32_t> weights_checksum_in(const Path& path);

// These two throw InputError if the file is damaged, or from a later release.

/// Nothing in a file of version 1.
std::optional<RunRecord> read_run_record(const Path& path);
TrainingState read_state_file(const Path& path, const Network& network);

}  // namespace snugnet
