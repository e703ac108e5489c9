#pragma once

#include <filesystem>
#include <functional>
#include <span>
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

/// The file's bytes. `what` names its part in the job for messages, such as "model file". Throws InputError.
std::string read_file(const Path& path, std::string_view what, Bytes most = most_file_bytes);

/// The file's text as UTF-8, however it was saved. Throws InputError.
std::string read_text_file(const Path& path, std::string_view what);

/// The same text in pieces of whole lines, so that a long file takes little memory.
void read_text_in_pieces(const Path& path, std::string_view what, const std::function<void(std::string_view)>& use);

/// Writes beside `path`, syncs and renames, so that `path` always holds a whole file, the old or the new.
void write_file(const Path& path, std::string_view bytes);
void write_file(const Path& path, std::span<const std::string_view> pieces);

/// Whether this is the name of a file that write_file() has not finished, or never will.
bool is_unfinished_file(const Path& path);

/// Replaces `to` in one step, within a folder.
void rename_file(const Path& from, const Path& to);

/// Throws InputError if writing `out`, which `option` names, would replace `source`.
void check_is_another_file(const Path& out, const Path& source, std::string_view option);

/// Creates the folder if it is missing. Throws InputError unless files can be written into it.
void ensure_writable_folder(const Path& folder);

}  // namespace snugnet
