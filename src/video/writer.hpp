#pragma once

#include <optional>

#include "video/ffmpeg.hpp"
#include "video/frame.hpp"

namespace snugnet::video {

/// Throws InputError unless a Writer can make a file of this name.
void check_writable(const Path& file);

/// Makes a video in which each frame keeps its time. It takes its place in one step, once it is finished.
class Writer {
 public:
  /// All frames must be as large as `first`, which is not written yet. `frame_rate` is 0 if it is not known.
  Writer(const Path& file, const Frame& first, double frame_rate);
  /// Finishes it if it can, so that a job that fails still leaves the frames that it had drawn.
  ~Writer();

  // These throw Error.
  void write(const Frame& frame);
  void finish();

 private:
  Path file_;
  Path unfinished_;
  double frame_rate_;
  double start_;
  bool keeps_times_;
  std::optional<Ffmpeg> encoder_;
  int64_t frames_ = 0;
  int64_t earliest_ = 0;  // for the next frame, in microseconds
};

}  // namespace snugnet::video
