#pragma once

// What folders hold, in the order of the names, and without what viewers and file systems leave behind.

#include <functional>
#include <span>
#include <vector>

#include "base/file.hpp"

namespace snugnet {

bool is_folder(const Path& path);

/// In any case. Blanks separate the `endings`.
bool has_ending(const Path& file, std::string_view endings);

/// By its ending. Formats that Snugnet cannot decode count too, so that they are refused rather than passed over.
bool is_named_as_image(const Path& file);

/// Absolute, and without links. Empty if there is nothing at the path.
Path real_path(const Path& path);

/// Whether it is the folder or lies in it, by their spelling.
bool lies_under(const Path& path, const Path& folder);

/// Both are empty for what is no folder.
std::vector<Path> files_in(const Path& folder);
std::vector<Path> folders_in(const Path& folder);

/// Calls `enter` for `top`, and for the folders in each for which it says yes. None comes twice, whatever the links.
void walk_folders(const Path& top, const std::function<bool(const Path& folder)>& enter);

/// Calls `use` for each image anywhere under `top`, but for those under the folders of `except`.
void images_under(const Path& top, const std::function<void(const Path& image)>& use,
                  std::span<const Path> except = {});

}  // namespace snugnet
