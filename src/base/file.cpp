#include "base/file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/chunks.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

InputError too_large(const Path& path, std::string_view what, Bytes most) {
  return {{path.string()},
          fmt::format("the {} is larger than the limit of {}", what, format_bytes(most)),
          "Check the path, and the order of the arguments."};
}

void read_text_chunks(const Path& path, std::string_view what, const std::function<void(std::string_view)>& use) {
  TextChunks text(path, what);
  for (std::string_view chunk = text.next(); !chunk.empty(); chunk = text.next()) use(chunk);
}

/// The length of the lines that are sure to be whole: a carriage return at the very end may yet get its line feed.
size_t whole_lines_in(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text.find_last_of("\r\n") + 1;
}

int64_t line_ends_in(std::string_view text) {
  int64_t count = std::ranges::count(text, '\n');
  for (size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1))
    count += text.substr(at).starts_with("\r\n") ? 0 : 1;
  return count;
}

}  // namespace

void read_chunks(const Path& path, std::string_view what, const std::function<void(std::string_view)>& use) {
  ByteChunks bytes(path, what);
  for (std::string_view chunk = bytes.next(); !chunk.empty(); chunk = bytes.next()) use(chunk);
}

std::string read_file(const Path& path, std::string_view what, Bytes most) {
  std::string bytes;
  std::error_code unknown;  // a pipe has no size
  const auto size = static_cast<Bytes>(std::filesystem::file_size(path, unknown));
  if (unknown) most = std::min(most, most_piped_bytes);
  if (size > most) throw too_large(path, what, most);
  if (!unknown) bytes.reserve(size);
  read_chunks(path, what, [&](std::string_view chunk) {
    if (std::ssize(bytes) + std::ssize(chunk) > most) throw too_large(path, what, most);
    bytes += chunk;
  });
  return bytes;
}

std::string read_text_file(const Path& path, std::string_view what, Bytes most) {
  std::string text;
  read_text_chunks(path, what, [&](std::string_view chunk) {
    if (std::ssize(text += chunk) > most) throw too_large(path, what, most);
  });
  return without_marks(text);
}

void read_text_in_pieces(const Path& path, std::string_view what, const std::function<void(std::string_view)>& use) {
  std::string pending;
  int64_t lines = 0;
  const auto pass_on = [&](size_t length) {
    if (length == 0) return;
    const std::string text = without_marks(std::string_view(pending).substr(0, length));
    lines += line_ends_in(text);
    if (lines > most_lines) {
      throw InputError({path.string()},
                       fmt::format("the {} has more lines than the limit of {}", what, with_thousands(most_lines)),
                       "Check the path, or use a part of it.");
    }
    use(text);
    pending.erase(0, length);
  };
  read_text_chunks(path, what, [&](std::string_view chunk) {
    pass_on(whole_lines_in(pending += chunk));
    if (std::ssize(pending) <= most_line_bytes) return;
    throw InputError({path.string(), static_cast<int>(lines) + 1},
                     fmt::format("the line is longer than the limit of {}", format_bytes(most_line_bytes)),
                     "Check the path. Each entry takes a line of its own.");
  });
  pass_on(pending.size());
}

Path cache_folder() {
  const auto folder_in = [](const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr && *value == '/' ? Path(value) : Path();
  };
  if (const Path caches = folder_in("XDG_CACHE_HOME"); !caches.empty()) return caches / "snugnet";
  const Path home = folder_in("HOME");
  return home.empty() ? home : home / ".cache" / "snugnet";
}

}  // namespace snugnet
