#pragma once

#include "image/image.hpp"

namespace snugnet::video {

struct Frame {
  Image image;              // RGB, and upright
  double time = 0;          // when it is shown, in seconds from the video's start
  double duration = 0;      // 0 if it is not known
  double pixel_aspect = 1;  // a pixel's width over its height
};

}  // namespace snugnet::video
