#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace snugnet {

using Path = std::filesystem::path;

// For what is read whole.
inline constexpr Bytes most_file_bytes = 2 * gibibyte;
inline constexpr Bytes most_piped_bytes = 256 * mebibyte;  // a pipe or a device may never end
inline constexpr Bytes most_text_bytes = 32 * mebibyte;

// For what is read in pieces.
inline constexpr Bytes most_line_bytes = mebibyte;
inline constexpr int most_lines = 100'000'000;

/// $XDG_CACHE_HOME/snugnet or ~/.cache/snugnet, which may not exist yet. Empty if neither variable is set.
Path cache_folder();

/// The file's bytes. `what` names its part in the job for messages, such as "model file". Throws InputError.
std::string read_file(const Path& path, std::string_view what, Bytes most = most_file_bytes);

/// The same bytes, a chunk at a time and without a limit.
void read_chunks(const Path& path, std::string_view what, const std::function<void(std::string_view)>& use);

/// The file's text as UTF-8. Its reader must still check names and paths with require_utf8(). Throws InputError.
std::string read_text_file(const Path& path, std::string_view what, Bytes most = most_text_bytes);

/// The same text in pieces of whole lines, so that a long file takes little memory.
void read_text_in_pieces(const Path& path, std::string_view what, const std::function<void(std::string_view)>& use);

}  // namespace snugnet
