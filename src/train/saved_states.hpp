#pragma once

// The .state files beside weights. A state belongs to the weights whose checksum it holds, whatever either is called.

#include "formats/state_file.hpp"

namespace snugnet {

inline Path state_beside(Path weights) { return weights.replace_extension(".state"); }

/// Writes both files so that at every moment the weights on the disk have their state.
void write_checkpoint(const Path& file, const Network& network, const Weights& weights, const TrainingState& state,
                      const RunRecord& record);

/// If `file` is a state that a cut-short write_checkpoint() left waiting, puts it in place or removes it.
void settle_state(const Path& file);

/// The states in the folder of these weights that were saved with them, the smallest first. If there are several, the
/// last has the optimiser.
std::vector<Path> states_of(const Path& weights);

}  // namespace snugnet
