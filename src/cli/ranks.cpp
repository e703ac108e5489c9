#include "cli/ranks.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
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

/// Names a file to which each rank that fails adds its exit code as a byte, its message, and a zero.
constexpr const char* failures_variable = "SNUGNET_RANK_FAILURES";
/// Names a file to which the first rank writes its process id.
constexpr const char* leader_variable = "SNUGNET_RANK_LEADER";

/// A file that lasts as long as this process, and whose name its ranks find in `variable`.
Path share_file(const char* variable) {
  Path file = fmt::format("/proc/{}/fd/{}", getpid(), memfd_create(variable, MFD_CLOEXEC));
  setenv(variable, file.c_str(), 1);
  return file;
}

void throw_first_failure(const Path& failures) {
  std::string record;
  if (!std::getline(std::ifstream(failures), record, '\0')) return;
  if (record.front() == bad_input) throw InputError(record.substr(1));
  if (record.front() == does_not_fit) throw DoesNotFit(record.substr(1));
  throw Error(record.substr(1));
}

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

/// On a signal mpirun gives the ranks only a second to save. So it has a process group of its own, out of the reach of
/// Ctrl-C, and is deaf to the SIGTERM that a scheduler sends to every process.
pid_t start(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::signal(SIGCHLD, SIG_DFL);  // were it inherited ignored, mpirun's exit code would be lost
  const pid_t child = fork();
  if (child < 0) throw Error("cannot start mpirun", "Check the limit on processes, `ulimit -u`.");
  if (child > 0) return child;
  setpgid(0, 0);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  execv(arguments.front(), arguments.data());
  _exit(127);
}

/// Not through mpirun: it loads the machine's OpenCL drivers, and with PoCL among them it passes no SIGUSR1 on.
void tell_to_stop(const Path& leader_file) {
  pid_t leader = 0;
  if (std::ifstream(leader_file) >> leader && leader > 0) kill(leader, SIGUSR1);
}

/// Its exit code, as a shell gives it. A stop signal is passed on again and again, as the ranks may not have started.
int wait_for(pid_t mpirun, const Path& leader_file) {
  int status = 0;
  for (std::optional<Stopwatch> since_told; waitpid(mpirun, &status, WNOHANG) == 0;) {
    if (stop_signal() != 0 && (!since_told || since_told->seconds() > 1)) {
      tell_to_stop(leader_file);
      since_told.emplace();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

bool follows() {
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  return rank != nullptr && parse_integer(rank) != 0;
}

void introduce_to_launcher() {
  const char* leader_file = std::getenv(leader_variable);
  if (leader_file != nullptr && !follows()) std::ofstream(leader_file) << getpid();
}

bool leave_failure_to_launcher(ExitCode code, const std::string& message) {
  const char* failures = std::getenv(failures_variable);
  if (failures == nullptr || !started_as_rank()) return false;
  std::ofstream file(failures, std::ios::app);
  return static_cast<bool>(file << static_cast<char>(code) + message + '\0' << std::flush);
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
  const Path failures = share_file(failures_variable);
  const Path leader_file = share_file(leader_variable);
  catch_stop_signals();
  const int code = wait_for(start(std::move(command)), leader_file);
  if (code == done) return true;
  throw_first_failure(failures);
  if (stop_signal() != 0 && (code == terminated || code == 128 + SIGUSR1)) {
    program.exit_code = stop_signal() == SIGINT ? interrupted : terminated;
  } else {
    throw Error(code > 128 && code < 128 + NSIG
                    ? fmt::format("a rank was ended by signal {}, and the others with it", code - 128)
                    : fmt::format("mpirun failed with exit code {}", code),
                "Any checkpoint is whole. Add --resume to go on from it.");
  }
  return true;
}

}  // namespace snugnet::cli
