#pragma once

// Just enough of Matroska (RFC 9559) to hand FFmpeg RGB frames, each with its time.

#include <cstdint>
#include <vector>

#include "graph/shape.hpp"

namespace snugnet::video::matroska {

/// What comes before all frames.
std::vector<uint8_t> header(Size size, double frame_rate);

/// What comes before the bytes of one.
std::vector<uint8_t> frame_header(int64_t microseconds, int64_t frame_bytes);

}  // namespace snugnet::video::matroska
