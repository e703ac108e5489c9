#include "video/writer.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/output.hpp"
#include "base/text.hpp"
#include "video/matroska.hpp"

namespace snugnet::video {
namespace {

struct Container {
  std::string_view ending;
  const char* muxer;
  bool keeps_times = true;  // or else its frames are evenly spaced
};

constexpr Container containers[] = {{".mp4", "mp4"}, {".mov", "mov"}, {".mkv", "matroska"}, {".avi", "avi", false}};

const Container& container_of(const Path& file) {
  const auto* found = std::ranges::find(containers, lower_case(file.extension().string()), &Container::ending);
  if (found != std::end(containers)) return *found;
  throw InputError({file.string()}, "Snugnet writes no video of this kind",
                   "End the name in .mp4, .mov, .mkv or .avi.");
}

double usable_rate(double claimed, const Frame& first) {
  constexpr double usual = 25;
  for (const double rate : {claimed, first.duration > 0 ? 1 / first.duration : 0}) {
    if (rate > 0 && rate <= 1000) return rate;
  }
  return usual;
}

/// The codec is FFmpeg's choice for the container: H.264, or MPEG-4 in an AVI and in builds without x264.
Ffmpeg::Arguments encoder_arguments(const Container& container, const Frame& first, const Path& file) {
  // Players want 4:2:0, which needs even sides. They guess the colours' matrix unless it is stated.
  const std::string filters = fmt::format(
      "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p,setsar={}:max=1000,"
      "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709",
      first.pixel_aspect);
  const std::pair<const char*, std::string> options[] = {
      {"-f", "matroska"},
      {"-i", "pipe:0"},
      {"-vf", filters},
      {frame_rate_mode_option({file.string()}), "passthrough"},
      {"-enc_time_base", container.keeps_times ? "1:60000" : "0"},  // the usual rates divide it, and MPEG-4 takes it
      {"-preset", "veryfast"},                                      // for x264
      {"-q:v", "3"},                                                // for MPEG-4
      {"-f", container.muxer},
      {"-y", "file:" + file.string()}};
  Ffmpeg::Arguments arguments = {"-nostdin"};
  for (const auto& [option, value] : options) arguments.insert(arguments.end(), {option, value});
  return arguments;
}

}  // namespace

void check_writable(const Path& file) {
  container_of(file);
  if (std::error_code absent; is_other(file, absent))
    throw InputError({file.string()}, "a video cannot be written to a pipe or a device", "Name a plain file.");
  ensure_writable_file(file);
}

Writer::Writer(const Path& file, const Frame& first, double frame_rate)
    : file_(weakly_canonical(file)),
      unfinished_(fmt::format("{}.{}.part", file_.string(), getpid())),
      frame_rate_(usable_rate(frame_rate, first)),
      start_(first.time),
      keeps_times_(container_of(file).keeps_times) {
  check_writable(file);
  remove(unfinished_);  // FFmpeg would follow a link
  encoder_.emplace("ffmpeg", encoder_arguments(container_of(file), first, unfinished_), Location{file.string()},
                   Ffmpeg::StopSignals::blocked);
  encoder_->write(matroska::header(first.image.shape.size(), frame_rate_));  // a failure shows with the first frame
}

Writer::~Writer() {
  try {
    finish();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the job is failing of something else already
  }
}

void Writer::write(const Frame& frame) {
  constexpr int64_t least_gap = 1000;  // Matroska's tick. Frames with one time would become one
  // A constant rate stays one, though the source's container may have rounded its times to that tick.
  const double steady = static_cast<double>(frames_) / frame_rate_;
  const double time = keeps_times_ && std::abs(frame.time - start_ - steady) > 1e-3 ? frame.time - start_ : steady;
  const int64_t microseconds = std::max<int64_t>(std::llround(1e6 * time), earliest_);
  earliest_ = microseconds + least_gap;
  ++frames_;
  const std::vector<uint8_t>& pixels = frame.image.pixels;
  if (encoder_->write(matroska::frame_header(microseconds, std::ssize(pixels))) && encoder_->write(pixels)) return;
  finish();
  throw Error({file_.string()}, "FFmpeg ended before the video did", "");
}

void Writer::finish() {
  if (!encoder_) return;
  const bool succeeded = encoder_->finish();
  const std::string said = encoder_->complaint();
  encoder_.reset();
  std::error_code ignored;
  // FFmpeg 4 and 5 can exit with 0 though the disk was full.
  if (!succeeded || !said.empty() || frames_ == 0) {
    if (frames_ == 0 || is_empty(unfinished_, ignored)) remove(unfinished_, ignored);
    const std::string rest = exists(unfinished_) ? " What was written is in " + unfinished_.string() + "." : "";
    throw Error({file_.string()}, fmt::format("cannot write the video (FFmpeg: {})", said.empty() ? "it failed" : said),
                "Check that the disk has room." + rest);
  }
  if (exists(file_)) permissions(unfinished_, status(file_).permissions(), ignored);  // a private file stays private
  rename_file(unfinished_, file_);
}

}  // namespace snugnet::video
