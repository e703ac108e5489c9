#include "video/frame_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace snugnet::video {

bool FrameParser::next(Frame& frame) {
  while (const std::optional<std::string> line = next_line()) {
    if (!line->starts_with('#')) return take_frame(*line, frame);
    take_header(*line);
  }
  return false;
}

bool FrameParser::take_frame(std::string_view line, Frame& frame) {
  enum Field : uint8_t { pts = 2, duration, bytes };
  const std::vector<std::string_view> fields = split(line, ",");
  const auto number = [&](Field field) {
    const std::optional<int64_t> value = field < fields.size() ? parse_integer(fields[field]) : std::nullopt;
    require(value.has_value(), line);
    return value.value_or(0);
  };
  const int64_t frame_bytes = 3 * size_.height * size_.width;
  require(tick_ > 0 && frame_bytes > 0 && number(bytes) == frame_bytes, line);
  frame.time = tick_ * static_cast<double>(number(pts));
  frame.duration = tick_ * static_cast<double>(std::max<int64_t>(number(duration), 0));
  frame.pixel_aspect = pixel_aspect_;
  frame.image.shape = {3, size_.height, size_.width};
  frame.image.pixels.resize(frame_bytes);
  return fill(frame.image.pixels);
}

std::optional<std::string> FrameParser::next_line() {
  std::array<uint8_t, 4096> chunk;
  while (unread_.find('\n') == std::string::npos) {
    require(unread_.size() < chunk.size(), unread_);
    const size_t count = read_(chunk);
    if (count == 0) return std::nullopt;
    unread_.append(chunk.begin(), chunk.begin() + count);
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

void FrameParser::take_header(std::string_view line) {
  const std::string_view value = trim(line.substr(line.find(':') + 1));
  if (line.starts_with("#tb ")) tick_ = parse_ratio(value).value_or(0);
  if (line.starts_with("#sar ")) pixel_aspect_ = parse_ratio(value).value_or(1);
  if (!line.starts_with("#dimensions ")) return;
  const std::vector<std::string_view> sides = split(value, "x");
  require(sides.size() == 2, line);
  const Size size = {parse_integer(sides[1]).value_or(0), parse_integer(sides[0]).value_or(0)};
  require(size.height > 0 && size.width > 0, line);
  if (size.height > most_image_pixels / size.width) {
    throw InputError({name_},
                     fmt::format("its {} x {} pixels are more than the limit of {}", size.width, size.height,
                                 with_thousands(most_image_pixels)),
                     "Scale it down first.");
  }
  size_ = size;
}

bool FrameParser::fill(std::span<uint8_t> pixels) {
  size_t count = unread_.copy(reinterpret_cast<char*>(pixels.data()), pixels.size());
  unread_.erase(0, count);
  while (!(pixels = pixels.subspan(count)).empty()) {
    count = read_(pixels);
    if (count == 0) return false;
  }
  return true;
}

void FrameParser::require(bool holds, std::string_view line) const {
  if (holds) return;
  throw InputError({name_}, "FFmpeg wrote " + excerpt(line) + ", which describes no frame",
                   "Check that `ffmpeg` on the PATH is FFmpeg 4.4 or newer.");
}

std::optional<double> parse_ratio(std::string_view text) {
  const std::vector<std::string_view> terms = split(text, "/");
  if (terms.size() != 2) return std::nullopt;
  const auto above = static_cast<double>(parse_integer(terms[0]).value_or(0));
  const auto below = static_cast<double>(parse_integer(terms[1]).value_or(0));
  return above > 0 && below > 0 ? std::optional(above / below) : std::nullopt;
}

}  // namespace snugnet::video
