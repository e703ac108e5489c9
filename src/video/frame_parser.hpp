#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "video/frame.hpp"

namespace snugnet::video {

/// Bare pixels tell neither their size nor their time. So FFmpeg sends each frame through two of its muxers, into one
/// pipe: `framecrc` writes a line about it, and `rawvideo` then writes its bytes.
///
///   #tb 0: 1/1000000
///   #dimensions 0: 640x480
///   #sar 0: 1/1
///   0,      40000,      40000,    40000,   921600, 0x7cf5ed0c     stream, dts, pts, duration, bytes, checksum
class FrameParser {
 public:
  /// For FFmpeg's `tee` muxer.
  static constexpr const char* muxers = "[f=framecrc:flush_packets=1]pipe:1|[f=rawvideo:flush_packets=1]pipe:1";

  /// Gives some bytes, or none at the end.
  using Read = std::function<size_t(std::span<uint8_t> into)>;

  /// `name` is the video's, for messages.
  FrameParser(std::string name, Read read) : name_(std::move(name)), read_(std::move(read)) {}

  /// Reuses the frame's memory. False if the bytes end before it is whole. Throws InputError.
  bool next(Frame& frame);

 private:
  std::optional<std::string> next_line();
  void take_header(std::string_view line);
  bool take_frame(std::string_view line, Frame& frame);
  bool fill(std::span<uint8_t> pixels);
  void require(bool holds, std::string_view line) const;

  std::string name_;
  Read read_;
  std::string unread_;
  Size size_ = {0, 0};
  double tick_ = 0;  // in seconds
  double pixel_aspect_ = 1;
};

/// "30000/1001" as a number. Nothing unless it is above 0.
std::optional<double> parse_ratio(std::string_view text);

}  // namespace snugnet::video
