#include "cli/ranks.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/signals.hpp"
#include "runtime/team.hpp"

namespace snugnet::cli {
namespace {

Path find_mpirun() {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "", ":")) {
    if (Path program = Path(folder) / "mpirun"; access(program.c_str(), X_OK) == 0) return program;
  }
  throw Error("mpirun is not on the PATH", "Install Open MPI (openmpi-bin).");
}

std::vector<std::string> mpirun_command(size_t ranks) {
  check_team_support();
  // Each rank needs many cores to decode images, and may have fewer than mpirun would like.
  std::vector<std::string> words = {find_mpirun(),     "--quiet", "--bind-to",          "none",
                                    "--oversubscribe", "-n",      std::to_string(ranks)};
  if (geteuid() == 0) words.emplace_back("--allow-run-as-root");  // as on Colab and in most containers
  words.push_back(std::filesystem::read_symlink("/proc/self/exe"));
  std::ifstream own("/proc/self/cmdline");
  std::string word;
  std::getline(own, word, '\0');
  while (std::getline(own, word, '\0')) words.push_back(word);
  return words;
}

/// In a process group of its own, since on Ctrl-C mpirun would give the ranks only a second to save.
pid_t start(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  const pid_t child = fork();
  if (child < 0) throw Error("cannot start mpirun", "Check the limit on processes, `ulimit -u`.");
  if (child > 0) return child;
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  execv(arguments.front(), arguments.data());
  _exit(127);
}

/// Its exit code, as a shell gives it. A stop signal goes to the ranks as SIGUSR1, which mpirun passes on.
int wait_for(pid_t mpirun) {
  int status = 0;
  for (bool told = false; waitpid(mpirun, &status, WNOHANG) == 0;) {
    if (stop_signal() != 0 && !std::exchange(told, true)) kill(mpirun, SIGUSR1);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

bool follows() {
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  return rank != nullptr && parse_integer(rank) != 0;
}

bool run_as_ranks(Program& program) {
  std::vector<int>& gpus = program.options.gpus;
  std::vector<std::string> command;
  try {
    command = mpirun_command(gpus.size());
  } catch (const Error& lack) {
    gpus.resize(1);
    program.options.warn(
        fmt::format("training on GPU {} alone, with the same result, because {}", gpus.front(), lack.what()));
    return false;
  }
  catch_stop_signals();
  const int code = wait_for(start(std::move(command)));
  if (code <= does_not_fit) {
    program.exit_code = static_cast<ExitCode>(code);
  } else if (stop_signal() != 0 && (code == terminated || code == 128 + SIGUSR1)) {
    program.exit_code = stop_signal() == SIGINT ? interrupted : terminated;
  } else {
    throw Error(code > 128 && code < 128 + NSIG
                    ? fmt::format("a rank was ended by signal {}, and the others with it", code - 128)
                    : fmt::format("mpirun failed with exit code {}", code),
                "The last checkpoint is whole. Add --resume to go on from it.");
  }
  return true;
}

}  // namespace snugnet::cli
