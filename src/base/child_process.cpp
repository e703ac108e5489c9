#include "base/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/text.hpp"

namespace snugnet {
namespace {

/// Returns an errno, or 0.
int spawn(const char* program, const ChildProcess::Arguments& arguments, ChildProcess::StopSignals signals, int channel,
          int log, pid_t& child) {
  std::vector<const char*> words = {program};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, channel, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, channel, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t blocked;
  sigemptyset(&blocked);
  if (signals == ChildProcess::StopSignals::blocked) {
    for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1}) sigaddset(&blocked, number);
  }
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&child, program, &files, &attributes, const_cast<char**>(words.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

/// Where the program ignores SIGCHLD there is none, and it counts as success.
int exit_status_of(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

bool may_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

ChildProcess::ChildProcess(const char* program, const Arguments& arguments, const InputError& if_missing,
                           StopSignals signals) {
  std::array<int, 2> channel = {-1, -1};
  std::array<int, 2> log = {-1, -1};
  const bool opened =
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel.data()) == 0 && pipe2(log.data(), O_CLOEXEC) == 0;
  const int error = opened ? spawn(program, arguments, signals, channel[1], log[1], child_) : errno;
  channel_ = channel[0];
  log_ = log[0];
  close(channel[1]);
  close(log[1]);
  if (error == 0) return;
  close(channel_);
  close(log_);
  if (error == ENOENT) throw if_missing;
  throw Error(fmt::format("cannot start {}: {}", program, std::generic_category().message(error)));
}

ChildProcess::~ChildProcess() {
  if (child_ > 0 && kill(child_, SIGKILL) == 0) exit_status_of(child_);
  close(channel_);
  if (log_ >= 0) close(log_);
}

size_t ChildProcess::read(std::span<uint8_t> into, const std::function<bool()>& gives_up) {
  while (true) {
    const ssize_t count = recv(channel_, into.data(), into.size(), MSG_DONTWAIT);
    if (count >= 0) return count;
    if (!may_retry() || (!await(POLLIN) && gives_up && gives_up())) return 0;
  }
}

std::string ChildProcess::read_all() {
  std::string text;
  std::array<uint8_t, 4096> chunk;
  while (const size_t count = read(chunk)) text.append(chunk.begin(), chunk.begin() + count);
  return text;
}

bool ChildProcess::write(std::span<const uint8_t> bytes) {
  while (!bytes.empty()) {
    if (const ssize_t count = send(channel_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL); count >= 0) {
      bytes = bytes.subspan(count);
      continue;
    }
    if (!may_retry()) return false;
    await(POLLOUT);
  }
  return true;
}

bool ChildProcess::finish() {
  ensure(child_ > 0, "a child is waited for once");
  shutdown(channel_, SHUT_RDWR);
  while (log_ >= 0) read_log();
  return exit_status_of(std::exchange(child_, 0)) == 0;
}

std::string ChildProcess::last_logged() const {
  const std::vector<std::string_view> lines = split(logged_, "\r\n");
  return std::string(lines.empty() ? "" : lines.back());
}

bool ChildProcess::await(short events) {
  constexpr int milliseconds = 100;
  std::array<pollfd, 2> watched = {{{channel_, events, 0}, {log_, POLLIN, 0}}};
  poll(watched.data(), watched.size(), milliseconds);
  if (watched[1].revents != 0) read_log();
  return watched[0].revents != 0;
}

void ChildProcess::read_log() {
  std::array<char, 4096> chunk;
  const ssize_t count = ::read(log_, chunk.data(), chunk.size());
  if (count == 0 || (count < 0 && !may_retry())) close(std::exchange(log_, -1));
  if (count > 0) logged_.append(chunk.data(), count);
  if (logged_.size() > 2 * chunk.size()) logged_.erase(0, logged_.rfind('\n', logged_.size() - chunk.size()) + 1);
}

}  // namespace snugnet
