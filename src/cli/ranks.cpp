#include "cli/ranks.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/signals.hpp"
#include "runtime/mpirun.hpp"
#include "runtime/team.hpp"

namespace snugnet::cli {
namespace {

/// Names a file to which each rank that fails adds its exit code as a byte, its message, and a zero.
constexpr const char* failures_variable = "SNUGNET_RANK_FAILURES";
/// Names a file to which the first rank writes its process id.
constexpr const char* leader_variable = "SNUGNET_RANK_LEADER";
/// Name the pipes that take the ranks' standard output and error.
constexpr const char* output_variable = "SNUGNET_RANK_OUTPUT";
constexpr const char* errors_variable = "SNUGNET_RANK_ERRORS";

Path path_of(int descriptor) { return fmt::format("/proc/{}/fd/{}", getpid(), descriptor); }

/// A file that lasts as long as this process, and whose name its ranks find in `variable`.
Path share_file(const char* variable) {
  Path file = path_of(memfd_create(variable, MFD_CLOEXEC));
  setenv(variable, file.c_str(), 1);
  return file;
}

/// Carries one of the ranks' streams past mpirun. That adds banners of its own to theirs, even on a clean stop, and
/// no flag silences every version.
struct Relay {
  Relay(const char* variable, FILE* own) : to(own) {
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
      throw Error("cannot open a pipe for the ranks", "Check the limit on open files, `ulimit -n`.");
    setenv(variable, path_of(ends[1]).c_str(), 1);
  }

  void pass_on() const {
    std::array<char, 4096> bytes;
    for (ssize_t count = 0; (count = read(ends[0], bytes.data(), bytes.size())) > 0;)
      std::fwrite(bytes.data(), 1, count, to);
    std::fflush(to);
  }

  std::array<int, 2> ends = {};
  FILE* to;
};

void write_to_relay(const char* variable, int stream) {
  const char* pipe = std::getenv(variable);
  if (const int opened = pipe != nullptr ? open(pipe, O_WRONLY | O_CLOEXEC) : -1; opened >= 0) dup2(opened, stream);
}

void throw_first_failure(const Path& failures) {
  std::string record;
  if (!std::getline(std::ifstream(failures), record, '\0')) return;
  if (record.front() == bad_input) throw InputError(record.substr(1));
  if (record.front() == does_not_fit) throw DoesNotFit(record.substr(1));
  throw Error(record.substr(1));
}

std::vector<std::string> with_own_command(std::vector<std::string> words) {
  words.push_back(std::filesystem::read_symlink("/proc/self/exe"));
  std::ifstream own("/proc/self/cmdline");
  std::string word;
  std::getline(own, word, '\0');
  while (std::getline(own, word, '\0')) words.push_back(word);
  return words;
}

/// On a signal mpirun gives the ranks only a second to save. So it has a process group of its own, out of the reach of
/// Ctrl-C, and is deaf to the SIGTERM that a scheduler sends to every process.
pid_t start(std::vector<std::string> words, int log) {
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
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  execv(arguments.front(), arguments.data());
  _exit(127);
}

/// Not through mpirun: it loads the machine's OpenCL drivers, and with PoCL among them it passes no SIGUSR1 on.
void tell_to_stop(const Path& leader_file) {
  pid_t leader = 0;
  if (std::ifstream(leader_file) >> leader && leader > 0) kill(leader, SIGUSR1);
}

/// Its exit code, as a shell gives it. A stop signal is passed on again and again, as the ranks may not have started.
int wait_for(pid_t mpirun, const Path& leader_file, const Relay& output, const Relay& errors) {
  int status = 0;
  std::array<pollfd, 2> pipes = {{{output.ends[0], POLLIN}, {errors.ends[0], POLLIN}}};
  const auto pass_on = [&] {
    errors.pass_on();
    output.pass_on();
  };
  for (std::optional<Stopwatch> since_told; waitpid(mpirun, &status, WNOHANG) == 0;) {
    if (stop_signal() != 0 && (!since_told || since_told->seconds() > 1)) {
      tell_to_stop(leader_file);
      since_told.emplace();
    }
    poll(pipes.data(), pipes.size(), 20);
    pass_on();
  }
  pass_on();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

bool follows() { return launched_rank().value_or(LaunchedRank{}).index != 0; }

void introduce_to_launcher() {
  const char* leader_file = std::getenv(leader_variable);
  if (leader_file == nullptr) return;
  write_to_relay(output_variable, STDOUT_FILENO);
  write_to_relay(errors_variable, STDERR_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (!follows()) std::ofstream(leader_file) << getpid();
}

bool leave_failure_to_launcher(ExitCode code, const std::string& message) {
  const char* failures = std::getenv(failures_variable);
  if (failures == nullptr || !started_as_rank()) return false;
  std::ofstream file(failures, std::ios::app);
  return static_cast<bool>(file << static_cast<char>(code) + message + '\0' << std::flush);
}

bool run_as_ranks(Program& program) {
  std::vector<int>& gpus = program.options.gpus;
  std::optional<Mpirun> mpirun;
  try {
    mpirun.emplace(mpi_library());
  } catch (const Error& lack) {
    gpus.resize(1);
    program.options.warn(
        fmt::format("training on GPU {} alone, with the same result, because {}", gpus.front(), lack.what()));
    return false;
  }
  const Path failures = share_file(failures_variable);
  const Path leader_file = share_file(leader_variable);
  const Relay output(output_variable, stdout);
  const Relay errors(errors_variable, stderr);
  const int log = memfd_create("mpirun", MFD_CLOEXEC);
  catch_stop_signals();
  const int code = wait_for(start(with_own_command(mpirun->command(gpus.size())), log), leader_file, output, errors);
  if (code == done) return true;
  throw_first_failure(failures);
  const std::optional<int> signal = mpirun->signal_in(code);
  if (stop_signal() != 0 && (code == terminated || signal == SIGUSR1)) {
    program.exit_code = stopped_exit_code();
    return true;
  }
  std::string said;
  std::getline(std::ifstream(path_of(log)), said, '\0');
  std::fputs(said.c_str(), stderr);
  throw Error(signal ? fmt::format("a rank was ended by signal {}, and the others with it", *signal)
                     : fmt::format("mpirun failed with exit code {}", code),
              "Any checkpoint is whole. Add --resume to go on from it.");
}

}  // namespace snugnet::cli
