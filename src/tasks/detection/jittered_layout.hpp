#pragma once

// The layout of a sample under a ScaleJitter. sample_layout.hpp has Darknet's.

#include "tasks/detection/sample_layout.hpp"

namespace snugnet {

/// The factor at which an image just fits a sample, as in inference.
double fitting_scale(Size image, Size sample);

/// A tile for one image, or for each of four. Together their areas cover the sample.
std::vector<Tile> draw_jittered_tiles(Random& random, const Augmentation& augmentation, const ScaleJitter& jitter,
                                      std::span<const Size> images, Size sample);

}  // namespace snugnet
