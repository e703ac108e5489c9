#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace snugnet::video {

/// One of FFmpeg's programs, as a child process. No shell reads its arguments. It has a process group of its own, so
/// that Ctrl-C reaches only the parent, which ends it in good order.
class Ffmpeg {
 public:
  using Arguments = std::vector<std::string>;

  /// systemd and Slurm signal every process of a job. An encoder must go on to the end of its input.
  enum class StopSignals : uint8_t { heeded, blocked };

  /// `video` is for the InputError that says that the program is not installed.
  Ffmpeg(const char* program, const Arguments& arguments, const Location& video,
         StopSignals signals = StopSignals::heeded);
  Ffmpeg(const Ffmpeg&) = delete;
  Ffmpeg& operator=(const Ffmpeg&) = delete;
  /// Kills it, unless it has finished.
  ~Ffmpeg();

  /// Some of its standard output; none at the end, or once `gives_up`, which is asked while it is silent, says yes.
  size_t read(std::span<uint8_t> into, const std::function<bool()>& gives_up = {});
  std::string read_all();
  /// To its standard input. False if it reads no more.
  bool write(std::span<const uint8_t> bytes);

  /// Ends its input, and waits for it. Returns whether it succeeded.
  bool finish();
  /// The last error that it has logged, if any.
  std::string complaint() const;

 private:
  /// Whether the channel became ready soon. Meanwhile it empties the log, on which the child would otherwise block.
  bool await(short events);
  void read_log();

  pid_t child_ = 0;
  int channel_ = -1;  // its input and output. A socket, since a write to a pipe could raise SIGPIPE
  int log_ = -1;
  std::string logged_;  // the last lines
};

/// The option whose value `passthrough` keeps FFmpeg from dropping and doubling frames to reach a constant rate.
const char* frame_rate_mode_option(const Location& video);

}  // namespace snugnet::video
