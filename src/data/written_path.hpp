#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace snugnet {

/// Whether there is anything but a folder at `path`.
bool is_file(const Path& path);

/// A path as a text file gives it, with Windows' backslashes as separators.
Path to_path(std::string_view written);

/// Looks for a file from the working directory, and then from each of `folders`.
std::optional<Path> find_file(std::string_view written, std::initializer_list<Path> folders);

/// Removes a pair of quotes from round the text, such as Windows' "Copy as path" adds.
std::string_view unquoted(std::string_view text);

/// The path for a line of a text file, in quotes if it needs them. Throws InputError if no line can hold it.
std::string to_written(const Path& path);

}  // namespace snugnet
