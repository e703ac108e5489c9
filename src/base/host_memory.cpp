#include "base/host_memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/control_groups.hpp"

namespace snugnet {

Bytes installed_host_memory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

Bytes total_host_memory() {
  const auto container = ControlGroups().memory();
  return container ? std::min(installed_host_memory(), container->limit) : installed_host_memory();
}

Bytes available_host_memory() {
  const auto kibibytes = read_kernel_figure("/proc/meminfo", "MemAvailable:");
  const Bytes available = kibibytes ? *kibibytes * kibibyte : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const auto container = ControlGroups().memory();
  return container ? std::clamp<Bytes>(container->room, 0, available) : available;
}

Bytes resident_host_memory() { return read_kernel_figure("/proc/self/status", "VmRSS:").value_or(0) * kibibyte; }

}  // namespace snugnet
