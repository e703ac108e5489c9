#pragma once

// Image classifiers from the papers, with timm's names for their parameters, so that its weights load as they are.

#include <array>
#include <functional>

#include "formats/built_in/blocks.hpp"

namespace snugnet::built_in {

/// What a backbone gives at strides of 8, 16 and 32.
using Levels = std::array<Feature, pyramid_levels>;

struct Architecture {
  std::string_view name;
  std::string_view usual_tag;   // of its weights at huggingface.co/timm
  std::string_view classifier;  // the name of its last layer
  Levels (*trunk)(Blocks&);
  /// From the last level to the one pixel that the last layer reads.
  Feature (*pool)(Blocks&, Feature);
};

std::span<const Architecture> architectures();

}  // namespace snugnet::built_in
