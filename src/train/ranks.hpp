#pragma once

// What the ranks of a data parallel run say to each other beside the all-reduce of gradients. The others go on only
// when the leader has, so that it alone reports a fault that all would find.
//
//   the leader                        the others
//   reads the model and the data      wait_for_leader()
//   agree_on_subdivisions()           read them, and agree_on_subdivisions()
//   checks the rest; sends Briefing   receive it
//   sends each iteration to stop at   train up to it, until it is 0

#include "job/device_context.hpp"
#include "train/settings.hpp"

namespace snugnet {

/// With this rank's GPU and its share of --host-memory. Only the leader warns, as all would say the same.
RunSettings settings_of_rank(RunSettings settings, Rank rank);

/// The rank's device, connected to the others'.
DeviceContext team_context(const JobSettings& own, Team& team);

/// Returns once the leader has come to agree_on_subdivisions().
void wait_for_leader(Team& team);

/// The most that any rank needs.
int64_t agree_on_subdivisions(Team& team, int64_t own);

/// Where the run starts, once the leader has found the user's files sound.
struct Briefing {
  uint64_t seed = 0;
  int64_t iterations_done = 0;
  int64_t updates_done = 0;
  Bytes largest_image_bytes = 0;
  uint64_t fingerprint = 0;  // differs, as a rule, if two ranks were given different models or data
};

}  // namespace snugnet
