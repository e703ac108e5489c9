#include "video/reader.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "video/address.hpp"

namespace snugnet::video {
namespace {

constexpr double most_seconds_without_a_frame = 30;

Ffmpeg::Arguments joined(Ffmpeg::Arguments first, const Ffmpeg::Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A playlist names further inputs. So a file may open only files, and a stream only the network.
Ffmpeg::Arguments input_arguments(const Path& address) {
  const std::string scheme = scheme_of(address.native());
  if (scheme.empty()) {
    if (access(address.c_str(), R_OK) != 0) {
      const int error = errno;
      throw InputError({address.string()},
                       fmt::format("cannot open the {}: {}", is_camera(address) ? "camera" : "video",
                                   std::generic_category().message(error)),
                       error == EACCES ? "Check its permissions." : "Check the path.");
    }
    if (is_camera(address)) return {"-f", "v4l2", "-i", address};
    return {"-protocol_whitelist", "file", "-i", "file:" + address.string()};
  }
  if (!is_among(scheme, "rtsp rtsps rtmp rtmps http https srt rtp tcp udp")) {
    throw InputError({without_secrets(address.native())}, "this is no kind of stream that Snugnet reads",
                     "It reads rtsp, rtsps, rtmp, rtmps, http, https, srt, rtp, tcp and udp.");
  }
  const Ffmpeg::Arguments input = {"-protocol_whitelist", "rtmp,rtmps,http,https,httpproxy,crypto,srt,rtp,tcp,tls,udp",
                                   "-i", scheme + address.string().substr(scheme.size())};
  // Over UDP, each lost packet would smear the frames up to the next key frame.
  return scheme.starts_with("rtsp") ? joined({"-rtsp_flags", "prefer_tcp"}, input) : input;
}

/// "V" passes over cover art. FFmpeg turns the frames upright, and scales all to the size of the first.
Ffmpeg::Arguments decoder_arguments(const Path& address, const Location& video) {
  const Ffmpeg::Arguments input = joined({"-nostdin"}, input_arguments(address));
  return joined(input, {"-map", "0:V:0", frame_rate_mode_option(video), "passthrough", "-enc_time_base", "1:1000000",
                        "-c:v", "rawvideo", "-pix_fmt", "rgb24", "-f", "tee", FrameParser::muxers});
}

/// Only a plain file can be opened twice.
Claims claims_of(const Path& address) {
  if (std::error_code absent; is_live(address) || !is_regular_file(address, absent)) return {};
  const Ffmpeg::Arguments query = {
      "-select_streams", "V:0", "-show_entries", "stream=nb_frames,avg_frame_rate:format=duration", "-of",
      "default=nw=1"};
  const std::string answer = Ffmpeg("ffprobe", joined(query, input_arguments(address)), {address.string()}).read_all();
  std::map<std::string_view, std::string_view> values;
  for (const std::string_view line : split(answer, "\n"))
    values[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
  if (values.contains("duration") && !values.contains("avg_frame_rate"))
    throw InputError({address.string()}, "it has no video track", "Check that it is not sound alone.");
  const double rate = parse_ratio(values["avg_frame_rate"]).value_or(0);
  const int64_t estimate = std::llround(rate * parse_real(values["duration"]).value_or(0));
  return {std::max<int64_t>(parse_integer(values["nb_frames"]).value_or(estimate), 0), rate};
}

}  // namespace

Reader::Reader(const Path& address, Warn warn, std::function<bool()> should_stop)
    : address_(address),
      name_(without_secrets(address.native())),
      warn_(std::move(warn)),
      should_stop_(std::move(should_stop)),
      decoder_("ffmpeg", decoder_arguments(address, {name_}), {name_}),
      parser_(name_, [this](std::span<uint8_t> into) { return decoder_.read(into, [this] { return gives_up(); }); }),
      claims_(claims_of(address)) {}

bool Reader::next(Frame& frame) {
  waiting_ = {};
  if (parser_.next(frame)) {
    ++frames_;
    return true;
  }
  if (!should_stop_ || !should_stop_()) check_end();  // the signal that stops us may have ended the decoder too
  return false;
}

bool Reader::gives_up() {
  if (is_live(address_) && waiting_.seconds() > most_seconds_without_a_frame) {
    throw InputError({name_}, fmt::format("no frame has come for {} s", most_seconds_without_a_frame),
                     "Check that its source is sending.");
  }
  return should_stop_ && should_stop_();
}

void Reader::check_end() {
  const bool succeeded = decoder_.finish();
  const std::string said = complaint();
  if (succeeded && frames_ > 0) {
    if (!said.empty())
      warn_(located({name_}, "it is damaged, so frames may be wrong or missing (FFmpeg: " + said + ")"));
    return;
  }
  const std::string cause =
      frames_ > 0 ? "it broke off after " + counted(frames_, "frame", "frames") : "it gave no frame";
  throw InputError({name_}, said.empty() ? cause : fmt::format("{} (FFmpeg: {})", cause, said),
                   is_live(address_) ? "Check that it plays in `ffplay`." : "Replace it with a whole video.");
}

std::string Reader::complaint() const {
  std::string said = decoder_.complaint();
  // FFmpeg quotes the address, whose password may even hold a blank.
  const std::string_view quoted = std::string_view(address_.native()).substr(scheme_of(address_.native()).size());
  if (const size_t at = said.find(std::string(quoted) + ": "); at != std::string::npos)
    said.erase(0, at + quoted.size() + 2);
  return without_secrets_in(said);
}

}  // namespace snugnet::video
