#include "base/cpu_quota.hpp"

#include <algorithm>
#include <fstream>

#include "base/text.hpp"

namespace snugnet {
namespace {

/// "No limit" is spelt "max" in version 2 and -1 in version 1.
std::optional<double> own_quota(const Path& group) {
  double time = 0;
  double period = 0;
  std::ifstream(group / "cpu.max") >> time >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> time;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return time > 0 && period > 0 ? std::optional(time / period) : std::nullopt;
}

}  // namespace

std::optional<double> cpu_quota(const Path& membership, const Path& mount) {
  std::optional<double> least;
  std::ifstream lines(membership);
  // Each line is "number:controllers:/group". Version 2 names no controllers.
  for (std::string number, controllers, group;
       std::getline(lines, number, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group);) {
    if (!controllers.empty() && std::ranges::count(split(controllers, ","), "cpu") == 0) continue;
    // The walk ends at the top, which is where a container sees its own group.
    for (Path part = Path(group).relative_path();; part = part.parent_path()) {
      if (const auto quota = own_quota(mount / controllers / part)) least = std::min(*quota, least.value_or(*quota));
      if (part.empty()) break;
    }
  }
  return least;
}

}  // namespace snugnet
