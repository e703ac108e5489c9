#include "video/ffmpeg.hpp"

#include <fmt/core.h>

namespace snugnet::video {
namespace {

Ffmpeg::Arguments quietly(Ffmpeg::Arguments arguments) {
  arguments.insert(arguments.begin(), {"-hide_banner", "-loglevel", "repeat+error"});
  return arguments;
}

}  // namespace

Ffmpeg::Ffmpeg(const char* program, const Arguments& arguments, const Location& video, StopSignals signals)
    : ChildProcess(program, quietly(arguments),
                   InputError(video, fmt::format("videos take FFmpeg, and there is no `{}` on the PATH", program),
                              "Install it, as with `apt install ffmpeg` or `conda install -c conda-forge ffmpeg`."),
                   signals) {}

std::string Ffmpeg::complaint() const {
  std::string line = last_logged();
  // Without the parts that passed it on, such as "[h264 @ 0x55d0c8a3] ".
  while (line.starts_with('[') && line.find("] ") != std::string::npos) line.erase(0, line.find("] ") + 2);
  return line;
}

const char* frame_rate_mode_option(const Location& video) {
  // The one came with FFmpeg 5.1, and the other is gone from 9.
  static const bool is_recent =
      Ffmpeg("ffmpeg", {"-h", "long"}, video).read_all().find("-fps_mode") != std::string::npos;
  return is_recent ? "-fps_mode" : "-vsync";
}

}  // namespace snugnet::video
