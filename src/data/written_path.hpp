#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include <vector>
#include "base/file.hpp"

namespace snugnet {

/// Whether there is anything but a folder at `path`.
bool is_file(const Path& path);

/// A path as a text file gives it, with Windows' backslashes as separators, and ~/ for the home folder.
Path to_path(std::string_view written);

struct FoundFile {
  std::vector<Path> candidates;  // different files; just one unless the path is ambiguous
  bool moved = false;            // they were found by dropping leading folders of the path

  std::optional<Path> path() const { return candidates.size() == 1 ? std::optional(candidates[0]) : std::nullopt; }
  /// ", which may be A or B", or nothing.
  std::string doubt() const;
};

/// Where a relative path is meant from, if it could be either.
enum class Base : uint8_t {
  working_directory,  // Darknet's rule
  own_folder          // for a data set that came whole, whose files no namesake elsewhere may stand in for
};

/// Looks for a file from the working directory, and from each of `folders`. Failing that, it tries without the
/// path's leading folders, as for a project that was moved or exported; but if its own folder is there, the file
/// is simply missing, and a namesake must not stand in for it.
FoundFile find_file(std::string_view written, std::initializer_list<Path> folders, Base base = Base::working_directory);

/// Removes a pair of quotes from round the text, such as Windows' "Copy as path" adds.
std::string_view unquoted(std::string_view text);

/// The path for a line of a text file, in quotes if it needs them. Throws InputError if no line can hold it.
std::string to_written(const Path& path);

}  // namespace snugnet
