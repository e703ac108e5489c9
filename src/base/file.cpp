#include "base/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string describe(int error) { return std::generic_category().message(error); }

bool write_and_sync(const Path& path, std::span<const std::string_view> pieces) {
  File file(std::fopen(path.c_str(), "wb"));
  if (!file) return false;
  for (const std::string_view piece : pieces) {
    if (!piece.empty() && std::fwrite(piece.data(), 1, piece.size(), file.get()) != piece.size()) return false;
  }
  if (std::fflush(file.get()) != 0) return false;
  // Some mounted drives cannot sync at all, which is no reason to lose the file.
  if (fsync(fileno(file.get())) != 0 && errno != EINVAL && errno != ENOTSUP && errno != ENOSYS) return false;
  return std::fclose(file.release()) == 0;
}

Error cannot_write(const Path& path, int error) {
  return {{path.string()},
          fmt::format("cannot write the file: {}", describe(error)),
          error == ENOSPC || error == EDQUOT ? "Free some disk space. Any earlier file of this name is still whole."
                                             : "Check that the folder exists and may be written to."};
}

/// The folder is synced so that renames outlast a power cut in their order. Not every file system can do that.
bool rename_and_sync(const Path& from, const Path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return false;
  if (const int folder = open((to.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    fsync(folder);
    close(folder);
  }
  return true;
}

void read_chunks(const Path& path, std::string_view what, const std::function<void(std::string_view)>& use) {
  const File file(std::fopen(path.c_str(), "rb"));
  std::array<char, 1 << 16> chunk;
  while (const size_t count = file ? std::fread(chunk.data(), 1, chunk.size(), file.get()) : 0)
    use({chunk.data(), count});
  if (!file || std::ferror(file.get()) != 0) {
    const int error = errno;
    throw InputError({path.string()}, fmt::format("cannot read the {}: {}", what, describe(error)),
                     error == EACCES   ? "Check the file's permissions."
                     : error == EISDIR ? "Check the path, and the order of the arguments."
                                       : "Check the path.");
  }
}

InputError too_large(const Path& path, std::string_view what, Bytes most) {
  return {{path.string()},
          fmt::format("the {} is larger than the limit of {}", what, format_bytes(most)),
          "Check the path, and the order of the arguments."};
}

std::string text_of(std::string_view bytes, const Path& path, std::string_view what) {
  auto text = decode_text(bytes);
  if (!text) {
    throw InputError({path.string()}, fmt::format("this is not text, so it cannot be the {}", what),
                     "Check the path, and the order of the arguments.");
  }
  return std::move(*text);
}

/// The length of the lines that are sure to be whole: a carriage return at the very end may yet get its line feed.
size_t whole_lines_in(std::string_view bytes, std::optional<std::endian> utf16) {
  const size_t unit = utf16 ? 2 : 1;
  const size_t low = utf16 == std::endian::big ? 1 : 0;
  const size_t whole_units = bytes.size() / unit * unit;
  for (size_t end = whole_units; end > 0; end -= unit) {
    const std::string_view last = bytes.substr(end - unit, unit);
    if (utf16 && last[1 - low] != '\0') continue;
    if (last[low] == '\n' || (last[low] == '\r' && end < whole_units)) return end;
  }
  return 0;
}

int64_t line_ends_in(std::string_view text) {
  int64_t count = std::ranges::count(text, '\n');
  for (size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1))
    count += text.substr(at).starts_with("\r\n") ? 0 : 1;
  return count;
}

}  // namespace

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

std::string read_text_file(const Path& path, std::string_view what) {
  std::string bytes;
  read_chunks(path, what, [&](std::string_view chunk) {
    if (std::ssize(bytes) + std::ssize(chunk) > most_text_bytes) {
      text_of(bytes.substr(0, most_line_bytes), path, what);  // that it is no text is the truer cause
      throw too_large(path, what, most_text_bytes);
    }
    bytes += chunk;
  });
  return text_of(bytes, path, what);
}

void read_text_in_pieces(const Path& path, std::string_view what, const std::function<void(std::string_view)>& use) {
  std::string pending;
  std::optional<std::endian> utf16;
  bool started = false;
  int64_t lines = 0;
  const auto pass_on = [&](size_t length) {
    if (length == 0) return;
    const std::string mark = !utf16 ? "" : utf16 == std::endian::little ? "\xFF\xFE" : "\xFE\xFF";
    const std::string text = text_of(mark + pending.substr(0, length), path, what);
    lines += line_ends_in(text);
    if (lines > most_lines) {
      throw InputError({path.string()},
                       fmt::format("the {} has more lines than the limit of {}", what, with_thousands(most_lines)),
                       "Check the path, or use a part of it.");
    }
    use(text);
    pending.erase(0, length);
  };
  read_chunks(path, what, [&](std::string_view chunk) {
    if (!std::exchange(started, true)) utf16 = utf16_order(chunk);
    pending += chunk;
    pass_on(whole_lines_in(pending, utf16));
    if (std::ssize(pending) <= most_line_bytes) return;
    text_of(pending, path, what);
    throw InputError({path.string(), static_cast<int>(lines) + 1},
                     fmt::format("the line is longer than the limit of {}", format_bytes(most_line_bytes)),
                     "Check the path. Each entry takes a line of its own.");
  });
  pass_on(pending.size());
}

void write_file(const Path& path, std::string_view bytes) { write_file(path, std::span(&bytes, 1)); }

void write_file(const Path& path, std::span<const std::string_view> pieces) {
  const Path unfinished = fmt::format("{}.{}.part", path.string(), getpid());
  if (write_and_sync(unfinished, pieces) && rename_and_sync(unfinished, path)) return;
  const int error = errno;
  std::remove(unfinished.c_str());
  throw cannot_write(path, error);
}

bool is_unfinished_file(const Path& path) {
  const std::string process = path.stem().extension().string();
  return path.extension() == ".part" && !process.empty() && parse_integer(process.substr(1));
}

void rename_file(const Path& from, const Path& to) {
  if (!rename_and_sync(from, to)) throw cannot_write(to, errno);
}

void check_is_another_file(const Path& out, const Path& source, std::string_view option) {
  std::error_code absent;
  if (!std::filesystem::equivalent(out, source, absent)) return;
  throw InputError({out.string()}, fmt::format("{} would replace the file that is being read", option),
                   "Name a new file.");
}

void ensure_writable_folder(const Path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) {
    throw InputError({folder.string()}, fmt::format("cannot use this as a folder for results: {}", error.message()),
                     "Name another folder.");
  }
}

}  // namespace snugnet
