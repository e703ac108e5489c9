#pragma once

#include "formats/cfg_section.hpp"
#include "graph/network.hpp"

namespace snugnet::cfg {

/// What a layer takes from outside its own section.
struct LayerContext {
  int index = 0;
  float label_smoothing = 0;  // of [net], for a head that gives none
  const Warn& warn;
};

/// Throws an InputError for a section that is not a layer of Snugnet's.
Layer read_layer(Section& section, const LayerContext& context);

}  // namespace snugnet::cfg
