#include "runtime/mpirun.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

std::optional<int64_t> number_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? parse_integer(value) : std::nullopt;
}

/// From the version text of a library or a launcher. Empty for any other.
std::string_view maker_of(std::string_view version) {
  const auto has = [version](std::string_view word) { return version.find(word) != std::string_view::npos; };
  if (has("Open MPI") || has("OpenRTE")) return "Open MPI";
  return has("MPICH") || has("HYDRA") ? "MPICH" : "";
}

std::string version_of(const Path& program) {
  std::string quoted;
  for (const char letter : program.string()) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  const std::unique_ptr<FILE, int (*)(FILE*)> output(
      popen(fmt::format("'{}' --version </dev/null 2>&1", quoted).c_str(), "r"), pclose);
  std::string text(256, '\0');
  text.resize(output ? std::fread(text.data(), 1, text.size(), output.get()) : 0);
  return text;
}

Path find_mpirun(std::string_view maker) {
  const char* folders = std::getenv("PATH");
  Path foreign;
  for (const std::string_view folder : split(folders != nullptr ? folders : "", ":")) {
    for (const char* name : {"mpirun", "mpirun.openmpi", "mpirun.mpich"}) {  // Debian installs the two side by side
      Path program = Path(folder) / name;
      if (access(program.c_str(), X_OK) != 0) continue;
      if (maker_of(version_of(program)) == maker) return program;
      if (foreign.empty()) foreign = program;
    }
  }
  throw Error(foreign.empty() ? "mpirun is not on the PATH"
                              : fmt::format("{} is not from {}, which this build uses", foreign.string(), maker),
              fmt::format("Install {}, and put the folder of its mpirun on the PATH.", maker));
}

}  // namespace

std::optional<LaunchedRank> launched_rank() {
  struct Variables {
    const char* index;
    const char* count;
    int least_count;  // srun sets its variables for a lone task too, and that may start ranks of its own
  };
  for (const Variables& names : {Variables{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", 1},
                                 {"PMI_RANK", "PMI_SIZE", 2},
                                 {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", 2}}) {
    const auto index = number_in(names.index);
    const auto count = number_in(names.count);
    if (index && count && *count >= names.least_count)
      return LaunchedRank{static_cast<int>(*index), static_cast<int>(*count),
                          std::string_view(names.index).starts_with("OMPI")};
  }
  return std::nullopt;
}

Mpirun::Mpirun(const std::string& library) : open_mpi_(maker_of(library) == "Open MPI") {
  if (maker_of(library).empty()) {
    throw Error(fmt::format("--gpus starts the ranks of Open MPI and MPICH only, and this build uses {}", library),
                "Start them with its own launcher: mpirun -n RANKS snugnet train ...");
  }
  program_ = find_mpirun(maker_of(library));
}

std::vector<std::string> Mpirun::command(size_t ranks) const {
  // Each rank needs many cores to decode images, and may have fewer than mpirun would like.
  std::vector<std::string> words = {program_, "--bind-to", "none", "-n", std::to_string(ranks)};
  if (open_mpi_) words.emplace_back("--oversubscribe");
  if (open_mpi_ && geteuid() == 0) words.emplace_back("--allow-run-as-root");  // as on Colab and in most containers
  return words;
}

std::optional<int> Mpirun::signal_in(int exit_code) const {
  if (exit_code > 128 && exit_code < 128 + NSIG) return exit_code - 128;
  // MPICH gives the bare number. The lowest are more likely exit codes.
  return !open_mpi_ && exit_code > SIGQUIT && exit_code < SIGRTMIN ? std::optional(exit_code) : std::nullopt;
}

}  // namespace snugnet
