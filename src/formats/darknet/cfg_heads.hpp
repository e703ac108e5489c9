#pragma once

#include "formats/darknet/cfg_layers.hpp"

namespace snugnet::cfg {

Layer read_yolo(Section& section, const LayerContext& context);
Layer read_gaussian_yolo(Section& section, const LayerContext& context);
Layer read_region(Section& section, const LayerContext& context);
Layer read_softmax(Section& section, const LayerContext& context);
Layer read_joints(Section& section, const LayerContext& context);

/// [cost] is no layer of a Network, but a part of the softmax before it.
void read_cost(Section& section, Network& network, const Warn& warn);

}  // namespace snugnet::cfg
