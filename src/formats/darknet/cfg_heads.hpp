#pragma once

#include "formats/darknet/cfg_layers.hpp"

namespace snugnet::cfg {

// Each also reads the part of the recipe that goes with its loss.
void read_yolo(Section& section, ModelDraft& model);
void read_gaussian_yolo(Section& section, ModelDraft& model);
void read_region(Section& section, ModelDraft& model);
void read_softmax(Section& section, ModelDraft& model);
void read_joints(Section& section, ModelDraft& model);

}  // namespace snugnet::cfg
