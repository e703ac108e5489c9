#pragma once

//   video::Reader reader("clip.mp4", warn);
//   for (video::Frame frame; reader.next(frame);) use(frame.image, frame.time);

#include <optional>

#include "base/stopwatch.hpp"
#include "video/ffmpeg.hpp"
#include "video/frame_parser.hpp"

namespace snugnet::video {

/// What a file says of itself. Each is 0 if it does not.
struct Claims {
  int64_t frames = 0;
  double frame_rate = 0;
};

/// Each frame of a file, a camera or a stream, once. Its functions throw InputError.
class Reader {
 public:
  /// `should_stop` is asked while the frames are slow to come. Once it says yes it must go on saying so, and they end.
  Reader(const Path& address, Warn warn, std::function<bool()> should_stop = {});

  const Claims& claims() const { return claims_; }

  /// Reuses the frame's memory. False at the end.
  bool next(Frame& frame);

 private:
  bool gives_up();
  void check_end();
  std::string complaint() const;

  Path address_;
  std::string name_;
  Warn warn_;
  std::function<bool()> should_stop_;
  Ffmpeg decoder_;
  FrameParser parser_;
  Claims claims_;
  Stopwatch waiting_;
  int64_t frames_ = 0;
};

}  // namespace snugnet::video
