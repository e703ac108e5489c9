#include "data/written_path.hpp"

#include <algorithm>

#include <cstdlib>
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/folders.hpp"

namespace snugnet {
namespace {

/// An empty folder stands for the working directory.
std::optional<Path> find_from(const Path& path, std::span<const Path> folders, bool (*is_there)(const Path&)) {
  for (const Path& folder : folders) {
    if (Path inside = folder / path; is_there(inside)) return inside;
  }
  return std::nullopt;
}

FoundFile find_moved(const Path& path, std::span<const Path> folders) {
  constexpr size_t longest_path = 4096;
  FoundFile found = {.moved = true};
  const auto consider = [&](const Path& file) {
    const auto is_same = [&](const Path& other) { return equivalent(file, other); };
    if (is_file(file) && std::ranges::none_of(found.candidates, is_same)) found.candidates.push_back(file);
  };
  const std::string text = path.lexically_normal().string();
  for (size_t slash = text.find('/'); slash < text.size() && text.size() < longest_path;
       slash = text.find('/', slash + 1)) {
    for (const Path& folder : folders) consider(folder / text.substr(slash + 1));
  }
  return found;
}

FoundFile find_among(std::string_view written, std::vector<Path> folders) {
  const Path path = to_path(written);
  // Some tools unpack an archive from Windows into names that hold the backslashes.
  for (const Path& spelling : {path, Path(written)}) {
    if (auto found = find_from(spelling, folders, is_file)) return {{std::move(*found)}};
  }
  if (find_from(path.parent_path(), folders, is_folder)) return {};
  std::stable_partition(folders.begin(), folders.end(), [](const Path& folder) { return !folder.empty(); });
  return find_moved(path, folders);
}

}  // namespace

bool is_file(const Path& path) {
  std::error_code ignored;
  const auto status = std::filesystem::status(path, ignored);
  return std::filesystem::exists(status) && !std::filesystem::is_directory(status);
}

Path to_path(std::string_view written) {
  std::string path(written);
  std::ranges::replace(path, '\\', '/');
  const char* home = std::getenv("HOME");
  return home != nullptr && path.starts_with("~/") ? Path(home + path.substr(1)) : Path(path);
}

std::string FoundFile::doubt() const {
  return candidates.size() < 2 ? "" : ", which may be " + candidates[0].string() + " or " + candidates[1].string();
}

FoundFile find_file(std::string_view written, std::initializer_list<Path> folders, Base base) {
  std::vector<Path> places = folders;
  if (base == Base::working_directory) {
    places.emplace(places.begin());
    return find_among(written, places);
  }
  FoundFile own = find_among(written, places);
  if (own.path() && !own.moved) return own;
  const Path here = to_path(written);
  return is_file(here) && (!own.path() || equivalent(*own.path(), here)) ? FoundFile{{here}} : own;
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::string to_written(const Path& path) {
  const std::string text = path.string();
  if (text.find_first_of("\r\n") != std::string::npos) {
    throw InputError({text}, "a path with a line break in it cannot stand in a text file", "Rename it.");
  }
  const bool plain = trim(text) == text && unquoted(text) == text && text.find_first_of("#;") == std::string::npos;
  return plain ? text : '"' + text + '"';
}

}  // namespace snugnet
