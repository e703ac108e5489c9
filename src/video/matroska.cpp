#include "video/matroska.hpp"

#include <bit>
#include <cmath>
#include <string_view>

namespace snugnet::video::matroska {
namespace {

using Octets = std::vector<uint8_t>;

enum Id : uint32_t {
  ebml = 0x1A45DFA3,
  doc_type = 0x4282,
  segment = 0x18538067,
  info = 0x1549A966,
  timestamp_scale = 0x2AD7B1,
  tracks = 0x1654AE6B,
  track_entry = 0xAE,
  track_number = 0xD7,
  track_type = 0x83,
  codec_id = 0x86,
  default_duration = 0x23E383,
  video_settings = 0xE0,
  pixel_width = 0xB0,
  pixel_height = 0xBA,
  uncompressed_fourcc = 0x2EB524,
  cluster = 0x1F43B675,
  timestamp = 0xE7,
  simple_block = 0xA3,
};

constexpr uint64_t unknown_size = (uint64_t{1} << 56) - 1;

Octets operator+(Octets first, const Octets& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Octets big_endian(uint64_t value, size_t count = 8) {
  Octets octets;
  while (count > 0) octets.push_back(static_cast<uint8_t>(value >> 8 * --count));
  return octets;
}

/// `to_follow` counts the bytes of its content that the caller sends afterwards.
Octets element(Id id, const Octets& content, uint64_t to_follow = 0) {
  constexpr uint64_t eight_octets = uint64_t{1} << 56;
  return big_endian(id, (std::bit_width<uint32_t>(id) + 7) / 8) +
         big_endian(eight_octets | (content.size() + to_follow)) + content;
}

Octets number(Id id, uint64_t value) { return element(id, big_endian(value)); }
Octets text(Id id, std::string_view value) { return element(id, Octets(value.begin(), value.end())); }

}  // namespace

Octets header(Size size, double frame_rate) {
  constexpr uint64_t nanoseconds_of_a_tick = 1000;
  constexpr uint64_t video_track = 1;
  const Octets picture =
      number(pixel_width, size.width) + number(pixel_height, size.height) + text(uncompressed_fourcc, "RGB\x18");
  const Octets track = number(track_number, 1) + number(track_type, video_track) + text(codec_id, "V_UNCOMPRESSED") +
                       number(default_duration, std::llround(1e9 / frame_rate)) + element(video_settings, picture);
  return element(ebml, text(doc_type, "matroska")) + element(segment, {}, unknown_size) +
         element(info, number(timestamp_scale, nanoseconds_of_a_tick)) + element(tracks, element(track_entry, track));
}

Octets frame_header(int64_t microseconds, int64_t frame_bytes) {
  const Octets key_frame = {0x81, 0, 0, 0x80};  // of track 1, at the cluster's own time
  return element(cluster, number(timestamp, microseconds) + element(simple_block, key_frame, frame_bytes), frame_bytes);
}

}  // namespace snugnet::video::matroska
