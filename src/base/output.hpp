#pragma once

#include <span>

#include "base/file.hpp"

namespace snugnet {

/// Replaces a plain file in one step, so that it is always whole, the old or the new. A link is followed, and a pipe or
/// a device is written to as it is.
void write_file(const Path& path, std::string_view bytes);
void write_file(const Path& path, std::span<const std::string_view> pieces);

/// As write_file(), with the bytes of another file.
void copy_whole_file(const Path& from, const Path& to);

/// Whether this is the name of a file that write_file() has not finished, or never will.
bool is_unfinished_file(const Path& path);

/// Replaces `to` in one step, within a file system.
void rename_file(const Path& from, const Path& to);

/// Creates the folder if it is missing. Throws InputError unless files can be written into it.
void ensure_writable_folder(const Path& folder);

/// The same for the folder of a file that is yet to be written.
void ensure_writable_file(const Path& path);

}  // namespace snugnet
