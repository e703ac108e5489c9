#pragma once

// How one command becomes several ranks.

#include "cli/command.hpp"

namespace snugnet::cli {

/// Whether this process is a rank, but not the first.
bool follows();

/// In a rank: sends the output to run_as_ranks(), and lets it know which process to tell of a stop.
void introduce_to_launcher();

/// Runs this very command again under mpirun, with a rank for each of the options' GPUs, and reports their first
/// failure. Where there is no MPI it warns, leaves the first GPU in the options, and returns false.
bool run_as_ranks(Program& program);

/// Returns false unless this is such a rank. Several often fail alike, and the user should hear of it once.
bool leave_failure_to_launcher(ExitCode code, const std::string& message);

}  // namespace snugnet::cli
