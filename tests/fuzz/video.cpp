#include <algorithm>

#include "fuzz/harness.hpp"
#include "video/address.hpp"
#include "video/frame_parser.hpp"

namespace snugnet::fuzz::target {

/// What FFmpeg sends, in pieces of any length; and the same bytes as a URL's password.
void video(std::string_view input) {
  std::string_view rest = input;
  snugnet::video::FrameParser parser("video", [&rest](std::span<uint8_t> into) {
    const size_t count = rest.copy(reinterpret_cast<char*>(into.data()), std::min(into.size(), 1 + rest.size() % 97));
    rest.remove_prefix(count);
    return count;
  });
  accepts([&] {
    for (snugnet::video::Frame frame; parser.next(frame);)
      require(std::ssize(frame.image.pixels) == values_in(frame.image.shape), "a frame is whole");
  });

  const std::string shown = snugnet::video::without_secrets("rtsp://me:" + std::string(input) + "@host/live");
  require(shown == "rtsp://host/live" || shown == "rtsp://...", "no part of a password is shown");
  require(snugnet::video::without_secrets_in(input).size() <= 2 * input.size(),
          "a message does not grow without bound");
}

}  // namespace snugnet::fuzz::target
