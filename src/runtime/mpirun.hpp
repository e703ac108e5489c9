#pragma once

// What differs between the launchers of Open MPI and MPICH.

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace snugnet {

/// What a launcher has told this process.
struct LaunchedRank {
  int index = 0;
  int count = 1;
  bool by_open_mpi = false;
};

/// Nothing unless mpirun, or Slurm's srun through PMI or PMIx, started this process as a rank.
std::optional<LaunchedRank> launched_rank();

class Mpirun {
 public:
  /// The first on the PATH that suits the MPI library of this description. Throws Error if none does.
  explicit Mpirun(const std::string& library);

  /// The words before the program's own.
  std::vector<std::string> command(size_t ranks) const;

  /// The signal that ended a rank, if mpirun's exit code tells of one.
  std::optional<int> signal_in(int exit_code) const;

 private:
  bool open_mpi_;
  Path program_;
};

}  // namespace snugnet
