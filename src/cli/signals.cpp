#include "cli/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <string_view>

namespace snugnet::cli {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<int64_t> first_milliseconds = 0;
std::atomic<const char*> stop_note = "";

void on_signal(int number) {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (int none = 0; first_signal.compare_exchange_strong(none, number)) {
    first_milliseconds = milliseconds;
    std::signal(SIGPIPE, SIG_IGN);                       // Ctrl-C also ends a `tee` that reads our output
    if (number == SIGUSR1 || number == SIGPIPE) return;  // whoever sent it has said so, or has no more to say
    const std::string_view note = stop_note.load();
    [[maybe_unused]] const auto written = write(STDERR_FILENO, note.data(), note.size());
    return;
  }
  // Wrappers such as `timeout` pass one signal on twice.
  if (number == SIGINT && first_milliseconds > 0 && milliseconds - first_milliseconds >= 1000) _exit(128 + SIGINT);
}

}  // namespace

void catch_stop_signals(const char* note) {
  stop_note = note;
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) std::signal(number, on_signal);
  // Under nohup the run is meant to outlive its terminal.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) std::signal(SIGHUP, on_signal);
}

void stop_on_broken_pipe() { std::signal(SIGPIPE, on_signal); }

void ignore_stop_signals() {
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1}) std::signal(number, SIG_IGN);
}

int stop_signal() { return first_signal; }

}  // namespace snugnet::cli
