#include "base/host_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>

namespace snugnet {
namespace {

/// The number after `key` in one of the kernel's files, or with no key the file's first word.
std::optional<Bytes> read_figure(const char* file, std::string_view key = {}) {
  std::ifstream stream(file);
  for (std::string word; !key.empty() && stream >> word && word != key;) {
  }
  Bytes figure = 0;
  return stream >> figure ? std::optional(figure) : std::nullopt;
}

}  // namespace

Bytes total_host_memory() {
  const Bytes installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(installed, read_figure("/sys/fs/cgroup/memory.max").value_or(installed));
}

Bytes available_host_memory() {
  const auto kibibytes = read_figure("/proc/meminfo", "MemAvailable:");
  const Bytes available = kibibytes ? *kibibytes * kibibyte : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const auto limit = read_figure("/sys/fs/cgroup/memory.max");
  // Cached files count against the limit too, but give way.
  return limit ? std::min(available, *limit - read_figure("/sys/fs/cgroup/memory.stat", "anon").value_or(0))
               : available;
}

}  // namespace snugnet
