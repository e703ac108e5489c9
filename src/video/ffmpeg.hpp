#pragma once

#include "base/child_process.hpp"

namespace snugnet::video {

/// One of FFmpeg's programs, which logs only errors.
class Ffmpeg : public ChildProcess {
 public:
  /// `video` is for the InputError that says that the program is not installed.
  Ffmpeg(const char* program, const Arguments& arguments, const Location& video,
         StopSignals signals = StopSignals::heeded);

  /// The last error that it has logged, if any.
  std::string complaint() const;
};

/// The option whose value `passthrough` keeps FFmpeg from dropping and doubling frames to reach a constant rate.
const char* frame_rate_mode_option(const Location& video);

}  // namespace snugnet::video
