#pragma once

#include "formats/darknet/cfg_section.hpp"

namespace snugnet::cfg {

/// The length that a file's own schedule was written for. 0 where it says nothing.
struct WrittenLength {
  double iterations = 0;
  double epochs = 0;
};

WrittenLength written_length(Section& net);

/// If max_batches comes from --set, moves all that [net] gives in iterations along with it, unless that is set too.
void scale_schedule(Section& net, WrittenLength written);

/// The keys that say how long a run is, and those that scale_schedule() moves.
inline constexpr std::string_view length_keys = "max_batches epochs";
inline constexpr std::string_view scaled_keys = "bn_momentum burn_in steps step sgdr_cycle gamma";

}  // namespace snugnet::cfg
