#include "runtime/team.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>

#include "base/error.hpp"
#include "runtime/modules.hpp"

namespace snugnet {
namespace {

auto entry_point() {
  const Path file = module_path("mpi");
  if (!exists(file)) {
    throw Error("this build has no MPI", "Install Open MPI (libopenmpi-dev and openmpi-bin), and build again.");
  }
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* join = module != nullptr ? dlsym(module, "snugnet_join_team") : nullptr;
  if (join == nullptr)
    throw Error(fmt::format("MPI cannot be loaded: {}", dlerror()), "Install Open MPI (openmpi-bin).");
  return reinterpret_cast<decltype(&snugnet_join_team)>(join);
}

}  // namespace

bool started_as_rank() { return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr; }

void check_team_support() { entry_point(); }

std::unique_ptr<Team> join_team() { return std::unique_ptr<Team>(entry_point()()); }

}  // namespace snugnet
