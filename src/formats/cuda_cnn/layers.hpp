#pragma once

#include <span>

#include "formats/darknet/cfg_section.hpp"
#include "graph/builder.hpp"

namespace snugnet::cuda_cnn {

/// Appends a config's layers. One of them may become several of the network's, or none. It ends in a ClassHead.
void read_layers(std::span<cfg::Section> sections, NetworkBuilder& builder, const Warn& warn);

}  // namespace snugnet::cuda_cnn
