#include "train/ranks.hpp"

#include <fmt/format.h>

namespace snugnet {

RunSettings settings_of_rank(RunSettings settings, Rank rank) {
  if (!settings.gpus.empty() && std::ssize(settings.gpus) < rank.local_count) {
    throw InputError(fmt::format("{} ranks run on this machine, but --gpus names only {}", rank.local_count,
                                 fmt::join(settings.gpus, ",")),
                     "Name a GPU for each, or leave --gpus out.");
  }
  if (settings.gpus.size() > 1 && settings.device.find(':') != std::string::npos)
    throw InputError("--device names one GPU, but --gpus several", "Leave out --device.");
  settings.gpus = {settings.gpus.empty() ? rank.local_index : settings.gpus[rank.local_index]};
  settings.host_memory = settings.host_budget() / rank.local_count;
  if (!rank.leads()) settings.warn = settings.note = [](const std::string&) {};
  return settings;
}

DeviceContext team_context(const JobSettings& own, Team& team) {
  DeviceContext context = open_device(own);
  const Rank rank = team.rank();
  if (team.from_leader(context.is_cpu()) != context.is_cpu()) {
    throw InputError(fmt::format("rank {} has {}, unlike the first", rank.index, context.is_cpu() ? "no GPU" : "a GPU"),
                     "Run `snugnet doctor` on both machines.");
  }
  if (const DataType first = team.from_leader(context.target.precision); first != context.target.precision) {
    throw InputError(fmt::format("rank {} would train in {}, but the first in {}", rank.index,
                                 name_of(context.target.precision), name_of(first)),
                     "Pass a --precision that all the cards have.");
  }
  context.join(team);
  return context;
}

void wait_for_leader(Team& team) { team.from_leader(false); }

int64_t agree_on_subdivisions(Team& team, int64_t own) {
  if (team.rank().leads()) team.from_leader(true);  // ends the others' wait_for_leader()
  auto most = static_cast<float>(own);
  team.all_reduce({&most, 1}, ReduceOp::max);
  return static_cast<int64_t>(most);
}

}  // namespace snugnet
