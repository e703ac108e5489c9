#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "base/file.hpp"

namespace snugnet {

/// The limits of a container or a batch job: the tightest on a process's control groups and on those above them, in
/// version 1 or 2.
struct ControlGroups {
  Path membership = "/proc/self/cgroup";
  Path mount = "/sys/fs/cgroup";

  /// In cores.
  std::optional<double> cpu_quota() const;

  struct Memory {
    Bytes limit;
    Bytes room;  // cached files count against the limit too, but they give way
  };
  std::optional<Memory> memory() const;
};

/// The number after `key` in one of the kernel's files, or with no key the file's first word.
std::optional<int64_t> read_kernel_figure(const Path& file, std::string_view key = {});

}  // namespace snugnet
