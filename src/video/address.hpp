#pragma once

// What a video is called: a file, a camera's device, or the URL of a stream.

#include <string>
#include <string_view>

#include "base/file.hpp"

namespace snugnet::video {

inline constexpr std::string_view endings =
    ".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .ts .mts .m2ts .wmv .asf .flv .3gp .ogv .mxf .gif .y4m .mjpeg .mjpg "
    ".h264 .h265 .hevc";

/// In lower case: "rtsp" for rtsp://host/path. Empty for what is no URL.
std::string scheme_of(std::string_view address);

bool is_camera(const Path& address);

/// A camera or a stream, whose frames do not wait.
bool is_live(const Path& address);

/// A URL without its user, its password and its parameters. Anything else stays as it is.
std::string without_secrets(std::string_view address);

/// The same for each URL in a message.
std::string without_secrets_in(std::string_view message);

}  // namespace snugnet::video
