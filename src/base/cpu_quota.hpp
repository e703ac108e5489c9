#pragma once

#include <optional>

#include "base/file.hpp"

namespace snugnet {

/// The tightest limit, in cores, on a process's control groups and those above them, in version 1 or 2.
/// `membership` is the process's /proc/PID/cgroup, and `mount` is where the groups' folders are.
std::optional<double> cpu_quota(const Path& membership, const Path& mount);

}  // namespace snugnet
