#include "data/written_path.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

std::optional<Path> find_from(const Path& path, std::initializer_list<Path> folders) {
  if (is_file(path)) return path;
  for (const Path& folder : folders) {
    if (Path inside = folder / path; is_file(inside)) return inside;
  }
  return std::nullopt;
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
  return path;
}

std::optional<Path> find_file(std::string_view written, std::initializer_list<Path> folders) {
  if (auto found = find_from(to_path(written), folders)) return found;
  // Some tools unpack an archive from Windows into names that hold the backslashes.
  return find_from(written, folders);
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
