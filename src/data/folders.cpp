#include "data/folders.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/image.hpp"

namespace snugnet {
namespace {

std::vector<Path> entries_in(const Path& folder, bool of_folders) {
  std::vector<std::string> names;
  std::error_code failure;
  const std::filesystem::directory_iterator entries(folder.empty() ? "." : folder, failure);
  if (failure == std::errc::permission_denied && folder.filename() != "lost+found")
    throw InputError({folder.string()}, "cannot read the folder: " + failure.message(), "Check its permissions.");
  for (const auto& entry : entries) {
    std::string name = entry.path().filename();
    const bool litter = name.starts_with('.') || is_among(name, "__MACOSX @eaDir Thumbs.db desktop.ini");
    if (!litter && entry.is_directory(failure) == of_folders) names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  std::vector<Path> paths(names.size());
  std::ranges::transform(names, paths.begin(), [&](const std::string& name) { return folder / name; });
  return paths;
}

}  // namespace

bool is_folder(const Path& path) {
  std::error_code absent;
  return is_directory(path, absent);
}

bool has_ending(const Path& file, std::string_view endings) {
  return file.has_extension() && is_among(lower_case(file.extension().native()), endings);
}

bool is_named_as_image(const Path& file) {
  return has_ending(file, image_endings) || has_ending(file, ".jfif .mpo .pgm .ppm .avif .dng .heic .heif .jp2");
}

Path real_path(const Path& path) {
  std::error_code absent;
  return canonical(path.empty() ? "." : path, absent);
}

bool lies_under(const Path& path, const Path& folder) {
  const Path below = path.lexically_relative(folder);
  return !below.empty() && *below.begin() != "..";
}

std::vector<Path> files_in(const Path& folder) { return entries_in(folder, false); }

std::vector<Path> folders_in(const Path& folder) { return entries_in(folder, true); }

void walk_folders(const Path& top, const std::function<bool(const Path&)>& enter) {
  // A link to a folder above would bring in the top's neighbours.
  std::set<Path> seen;
  for (Path above = real_path(top); above.has_relative_path();) seen.insert(above = above.parent_path());
  for (std::vector<Path> waiting = {top}; !waiting.empty();) {
    const Path folder = std::move(waiting.back());
    waiting.pop_back();
    if (!seen.insert(real_path(folder)).second || !enter(folder)) continue;
    const std::vector<Path> inner = folders_in(folder);
    waiting.insert(waiting.end(), inner.rbegin(), inner.rend());
  }
}

void images_under(const Path& top, const std::function<void(const Path&)>& use, std::span<const Path> except) {
  walk_folders(top, [&](const Path& folder) {
    if (std::ranges::count(except, folder) > 0) return false;
    for (const Path& file : files_in(folder)) {
      if (is_named_as_image(file)) use(file);
    }
    return true;
  });
}

}  // namespace snugnet
