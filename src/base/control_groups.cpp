#include "base/control_groups.hpp"

#include <algorithm>
#include <fstream>

#include "base/text.hpp"

namespace snugnet {
namespace {

std::vector<Path> folders_of(const ControlGroups& groups, std::string_view controller) {
  std::vector<Path> folders;
  std::ifstream lines(groups.membership);
  // Each line is "number:controllers:/group". Version 2 names no controllers.
  for (std::string number, controllers, group;
       std::getline(lines, number, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group);) {
    if (!controllers.empty() && std::ranges::count(split(controllers, ","), controller) == 0) continue;
    // The walk ends at the top, which is where a container sees its own group.
    for (Path part = Path(group).relative_path();; part = part.parent_path()) {
      folders.push_back(groups.mount / controllers / part);
      if (part.empty()) break;
    }
  }
  return folders;
}

/// "No limit" is spelt "max" in version 2 and -1 in version 1.
std::optional<double> own_quota(const Path& group) {
  double time = 0;
  double period = 0;
  std::ifstream(group / "cpu.max") >> time >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> time;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return time > 0 && period > 0 ? std::optional(time / period) : std::nullopt;
}

std::optional<ControlGroups::Memory> own_memory(const Path& group) {
  constexpr Bytes no_limit = Bytes{1} << 60;  // version 1 gives nearly the largest number
  const auto used = [&](std::string_view key) { return read_kernel_figure(group / "memory.stat", key).value_or(0); };
  if (const auto limit = read_kernel_figure(group / "memory.max")) {
    return {{*limit, *limit - used("anon") - used("shmem")}};
  }
  const Bytes limit = read_kernel_figure(group / "memory.limit_in_bytes").value_or(no_limit);
  if (limit >= no_limit) return std::nullopt;
  return {{limit, limit - used("total_rss") - used("total_shmem")}};
}

}  // namespace

std::optional<double> ControlGroups::cpu_quota() const {
  std::optional<double> least;
  for (const Path& folder : folders_of(*this, "cpu")) {
    if (const auto quota = own_quota(folder)) least = std::min(*quota, least.value_or(*quota));
  }
  return least;
}

std::optional<ControlGroups::Memory> ControlGroups::memory() const {
  std::optional<Memory> least;
  for (const Path& folder : folders_of(*this, "memory")) {
    const std::optional<Memory> own = own_memory(folder);
    if (!own) continue;
    const Memory so_far = least.value_or(*own);
    least = {std::min(so_far.limit, own->limit), std::min(so_far.room, own->room)};
  }
  return least;
}

std::optional<int64_t> read_kernel_figure(const Path& file, std::string_view key) {
  std::ifstream stream(file);
  for (std::string word; !key.empty() && stream >> word && word != key;) {
  }
  int64_t figure = 0;
  return stream >> figure ? std::optional(figure) : std::nullopt;
}

}  // namespace snugnet
