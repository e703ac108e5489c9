#pragma once

// How one command becomes several ranks.

#include "cli/command.hpp"

namespace snugnet::cli {

/// Whether this process is a rank, but not the first.
bool follows();

/// Runs this very command again under mpirun, with a rank for each of the options' GPUs, and takes its exit code.
/// Where there is no MPI it warns, leaves the first GPU in the options, and returns false.
bool run_as_ranks(Program& program);

}  // namespace snugnet::cli
