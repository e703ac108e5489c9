#include "base/spill.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"

namespace snugnet {
namespace {

int open_nameless_file() {
  std::error_code no_folder;
  std::string name = std::filesystem::temp_directory_path(no_folder) / "snugnet-XXXXXX";
  const int file = no_folder ? -1 : mkostemp(name.data(), O_CLOEXEC);
  if (file >= 0) unlink(name.c_str());
  return file;
}

}  // namespace

Spill::~Spill() {
  if (file_ >= 0) close(file_);
}

void Spill::append(std::span<const std::byte> bytes) {
  tail_.insert(tail_.end(), bytes.begin(), bytes.end());
  if (can_write_ && std::ssize(tail_) >= mebibyte) flush();
}

void Spill::flush() {
  if (file_ < 0) file_ = open_nameless_file();
  can_write_ = file_ >= 0 && pwrite(file_, tail_.data(), tail_.size(), in_file_) == std::ssize(tail_);
  if (!can_write_) return;
  in_file_ += std::ssize(tail_);
  tail_.clear();
}

void Spill::read(Bytes offset, std::span<std::byte> into) const {
  ensure(offset >= 0 && offset + std::ssize(into) <= size(), "only what was appended is read");
  while (!into.empty() && offset < in_file_) {
    const ssize_t count = pread(file_, into.data(), std::min(std::ssize(into), in_file_ - offset), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw Error("cannot read a temporary file back", "Set TMPDIR to a folder on a sound disk.");
    offset += count;
    into = into.subspan(count);
  }
  if (!into.empty()) std::copy_n(tail_.begin() + (offset - in_file_), into.size(), into.begin());
}

}  // namespace snugnet
