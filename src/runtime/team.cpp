#include "runtime/team.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/modules.hpp"
#include "runtime/mpirun.hpp"

namespace snugnet {
namespace {

void* exported_by_mpi_module(const char* name) {
  const Path file = module_path("mpi");
  if (!exists(file)) {
    throw Error("this build has no MPI", "Install Open MPI (libopenmpi-dev and openmpi-bin), and build again.");
  }
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = module != nullptr ? dlsym(module, name) : nullptr;
  if (function == nullptr) {
    throw Error(fmt::format("MPI cannot be loaded: {}", dlerror()),
                "Install the MPI that Snugnet was built with, or add its folder to LD_LIBRARY_PATH.");
  }
  return function;
}

}  // namespace

bool started_as_rank() { return launched_rank().has_value(); }

std::string mpi_library() {
  std::string version =
      reinterpret_cast<decltype(&snugnet_mpi_version)>(exported_by_mpi_module("snugnet_mpi_version"))();
  version.resize(std::min(version.size(), version.find_first_of(",\n")));
  return fmt::format("{}", fmt::join(split(version, " \t"), " "));
}

std::unique_ptr<Team> join_team() {
  const LaunchedRank launched = launched_rank().value_or(LaunchedRank{});
  // Under another MPI's launcher, MPICH aborts as it starts, and with Open MPI each process finds itself alone.
  if (!launched.by_open_mpi || mpi_library().starts_with("Open MPI")) {
    std::unique_ptr<Team> team(
        reinterpret_cast<decltype(&snugnet_join_team)>(exported_by_mpi_module("snugnet_join_team"))());
    if (team->rank().count >= launched.count) return team;
    team->part();
  }
  throw Error(fmt::format("{} ranks were started, but not by the launcher of this build's MPI ({})", launched.count,
                          mpi_library()),
              "Use that MPI's mpirun, or --gpus without one. Or build again with the launcher's MPI.");
}

}  // namespace snugnet
