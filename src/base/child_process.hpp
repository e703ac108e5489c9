#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace snugnet {

/// Another program. No shell reads its arguments. It has a process group of its own, so
/// that Ctrl-C reaches only the parent, which ends it in good order.
class ChildProcess {
 public:
  using Arguments = std::vector<std::string>;

  /// systemd and Slurm signal every process of a job. An encoder must go on to the end of its input.
  enum class StopSignals : uint8_t { heeded, blocked };

  /// Throws `if_missing` if the program is not installed.
  ChildProcess(const char* program, const Arguments& arguments, const InputError& if_missing,
               StopSignals signals = StopSignals::heeded);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Kills it, unless it has finished.
  ~ChildProcess();

  /// Some of its standard output; none at the end, or once `gives_up`, which is asked while it is silent, says yes.
  size_t read(std::span<uint8_t> into, const std::function<bool()>& gives_up = {});
  std::string read_all();
  /// To its standard input. False if it reads no more.
  bool write(std::span<const uint8_t> bytes);

  /// Ends its input, and waits for it. Returns whether it succeeded.
  bool finish();
  /// The last line of its standard error, if any.
  std::string last_logged() const;

 private:
  /// Whether the channel became ready soon. Meanwhile it empties the log, on which the child would otherwise block.
  bool await(short events);
  void read_log();

  pid_t child_ = 0;
  int channel_ = -1;  // its input and output. A socket, since a write to a pipe could raise SIGPIPE
  int log_ = -1;
  std::string logged_;  // the last lines
};

}  // namespace snugnet
