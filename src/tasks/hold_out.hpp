#pragma once

// Gives a data set without a validation set one, by the rule of is_held_out().

#include "tasks/data_lists.hpp"

namespace snugnet {

/// A new run holds images out. One that goes on, or that is scored on its own data, does as it did before. Other
/// weights are scored on all images.
bool should_hold_out(const ImageFiles& all, const DataWanted& wanted, const Audit& audit);

/// `held_out` is 0 if the set proved too small.
void report_hold_out(const ImageFiles& all, int64_t held_out, const Audit& audit);

/// Makes the sets that are `wanted` from the only one, whose images are `all`. Set::side(held_out) gives either side,
/// or null if it would be of no use.
template <class Set>
SetPair<Set> hold_out(std::unique_ptr<Set> only, const ImageFiles& all, const DataWanted& wanted, DataFile& file,
                      const Audit& audit) {
  if (should_hold_out(all, wanted, audit)) {
    SetPair<Set> sides = {only->side(false), only->side(true)};
    file.holds_out = sides.training && sides.validation;
    report_hold_out(all, file.holds_out ? sides.validation->size() : 0, audit);
    if (file.holds_out) return sides;
  }
  return wanted.training ? SetPair<Set>{std::move(only), nullptr} : SetPair<Set>{nullptr, std::move(only)};
}

}  // namespace snugnet
