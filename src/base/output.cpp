#include "base/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>

#include <limits>
#include "base/error.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

/// Closes the descriptor, and leaves the cause of a failure in errno.
bool write_and_close(int file, std::span<const std::string_view> pieces) {
  std::FILE* stream = file >= 0 ? fdopen(file, "wb") : nullptr;
  if (stream == nullptr) return false;
  bool written = true;
  for (const std::string_view piece : pieces)
    written = written && (piece.empty() || std::fwrite(piece.data(), 1, piece.size(), stream) == piece.size());
  // Pipes and some mounted drives cannot sync at all, which is no reason to lose the file.
  written = written && std::fflush(stream) == 0 &&
            (fsync(file) == 0 || errno == EINVAL || errno == ENOTSUP || errno == ENOSYS);
  const int error = errno;
  const bool closed = std::fclose(stream) == 0;
  if (!written) errno = error;
  return written && closed;
}

Error cannot_write(const Path& path, int error) {
  return {{path.string()},
          fmt::format("cannot write the file: {}", std::generic_category().message(error)),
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

/// Where a chain of links ends, even if nothing is there yet.
Path link_target(const Path& path) {
  constexpr int most_links = 40;  // Linux's
  Path target = path;
  std::error_code unreadable;
  for (int links = 0; is_symlink(target, unreadable); ++links) {
    if (links == most_links) throw cannot_write(path, ELOOP);
    target = target.parent_path() / read_symlink(target);
  }
  return target;
}

/// A descriptor for what must not be replaced. Standard output counts even if the shell has led it into a plain file.
std::optional<int> open_stream(const Path& path, const struct stat& file) {
  for (const int own : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream = {};
    if (fstat(own, &stream) == 0 && stream.st_dev == file.st_dev && stream.st_ino == file.st_ino) return dup(own);
  }
  if (S_ISREG(file.st_mode) && file.st_nlink > 0) return std::nullopt;
  return open(path.c_str(), O_WRONLY | O_CLOEXEC);
}

}  // namespace

void write_file(const Path& path, std::string_view bytes) { write_file(path, std::span(&bytes, 1)); }

void write_file(const Path& path, std::span<const std::string_view> pieces) {
  struct stat earlier = {};
  const bool replaces = stat(path.c_str(), &earlier) == 0;
  if (const std::optional<int> stream = replaces ? open_stream(path, earlier) : std::nullopt) {
    if (!write_and_close(*stream, pieces)) throw cannot_write(path, errno);
    return;
  }
  const Path target = link_target(path);
  const Path unfinished = fmt::format("{}.{}.part", target.string(), getpid());
  const int file = open(unfinished.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (file >= 0 && replaces) fchmod(file, earlier.st_mode & ACCESSPERMS);  // a private file stays private
  if (write_and_close(file, pieces) && rename_and_sync(unfinished, target)) return;
  const int error = errno;
  std::remove(unfinished.c_str());
  throw cannot_write(path, error);
}

void copy_whole_file(const Path& from, const Path& to) {
  write_file(to, read_file(from, "file", std::numeric_limits<Bytes>::max()));
}

bool is_unfinished_file(const Path& path) {
  const std::string process = path.stem().extension().string();
  return path.extension() == ".part" && !process.empty() && parse_integer(process.substr(1));
}

void rename_file(const Path& from, const Path& to) {
  if (!rename_and_sync(from, to)) throw cannot_write(to, errno);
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

void ensure_writable_file(const Path& path) {
  std::error_code absent;
  if (is_directory(path, absent)) throw InputError({path.string()}, "this is a folder", "Name a file to write.");
  if (!is_other(path, absent)) ensure_writable_folder(absolute(link_target(path)).parent_path());
}

}  // namespace snugnet
