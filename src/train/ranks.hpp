#pragma once

// What the ranks of one run do beside training. Not public.

#include "train/preflight.hpp"

namespace snugnet {

/// The fewest, from the recipe's own up, that divide its batch and that the ranks can share.
std::optional<int64_t> shareable_subdivisions(const Recipe& recipe, int ranks);

/// Throws InputError, with settings that work, unless each rank gets as many mini-batches.
void check_ranks_divide(const Recipe& recipe, int ranks);

/// With this rank's GPU and its share of --host-memory. Only the leader warns, as all would say the same.
Options options_of_rank(Options options, Rank rank);

/// The rank's device, connected to the others'.
DeviceContext team_context(const Options& own, Team& team);

/// Under subdivisions=auto, the most that any rank's budget calls for. Every rank must ask.
int64_t agree_on_subdivisions(const Path& model, const Options& own, DeviceContext& context);

/// The leader's word to the others, once it has found the user's files sound.
struct Briefing {
  uint64_t seed = 0;
  int64_t iterations_done = 0;
  int64_t updates_done = 0;
  Bytes largest_image_bytes = 0;
  uint64_t job = 0;  // as fingerprint_of()
};

/// Differs, as a rule, if two ranks were given different models or data.
uint64_t fingerprint_of(const TrainRequest& request, const Options& options, const Preflight& ready);

/// The whole run of any rank but the leader. It trains as far as the leader says, again and again, until that is 0.
TrainResult follow(const TrainRequest& request, const Options& own, DeviceContext context);

}  // namespace snugnet
