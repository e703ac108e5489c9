#pragma once

#include "formats/built_in/backbones.hpp"

namespace snugnet::built_in {

struct Neck {
  int64_t width = 64;  // the channels of the finest level, and of the head. The other levels have twice as many
  int64_t depth = 1;   // residual blocks at each place where two levels meet
};

/// Adds all of a detector that follows its backbone.
void add_detector(Blocks& net, const Levels& backbone, const Neck& neck, const AnchorFreeHead& head);

}  // namespace snugnet::built_in
