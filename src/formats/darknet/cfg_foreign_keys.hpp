#pragma once

#include "formats/darknet/cfg_section.hpp"

namespace snugnet::cfg {

/// Deals with the keys that Darknet reads in a section of this kind and Snugnet does not implement. One that is
/// switched on is refused if the result would be wrong without it, and warned of if training would merely differ.
/// [net] is of the kind "net", and may also be a "detector's net", a "classifier's net" or a "pose model's net".
void check_foreign_keys(Section& section, std::string_view kind, const Warn& warn);

/// Asks for every key that Darknet's [net] has, so that only others are reported as unknown.
void pass_over_other_net_keys(Section& net);

}  // namespace snugnet::cfg
