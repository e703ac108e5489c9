#pragma once

#include "formats/darknet/cfg_section.hpp"
#include "graph/network.hpp"

namespace snugnet::cfg {

inline constexpr Range window_extent = {1, 65536};
inline constexpr Range padding_extent = {0, 65536};

/// What a layer takes from outside its own section.
struct LayerContext {
  int index = 0;
  float label_smoothing = 0;  // of [net], for a head that gives none
  const Warn& warn;
};

/// Both throw an InputError for a section that is not a layer of Snugnet's.
void check_is_layer(const Section& section);
Layer read_layer(Section& section, const LayerContext& context);

/// Whether Snugnet or any of Darknet's forks has a layer of this name.
bool is_darknet_layer(std::string_view name);

Size read_strides(Section& section, int64_t both);

/// The layers that `key` lists. A negative number counts back from layer `index`.
std::vector<TensorId> read_sources(Section& section, std::string_view key, int index);

}  // namespace snugnet::cfg
