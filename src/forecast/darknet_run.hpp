#pragma once

#include "forecast/darknet_outline.hpp"

namespace snugnet {

enum class Fork : uint8_t { alexeyab, pjreddie, hank };

/// With CUDNN and CUDNN_HALF, with CUDNN alone, or with neither.
enum class Build : uint8_t { half, cudnn, plain };

/// Which Darknet is run, and how.
struct DarknetRun {
  Fork fork = Fork::alexeyab;
  Build build = Build::half;
  bool inference = false;
  bool validates = false;  // -map
};

/// "AlexeyAB's Darknet", and so on.
std::string_view name_of(Fork fork);

/// Throws InputError for a model that this Darknet lacks a layer for, or would stop at.
void check_runs(const DarknetOutline& outline, const DarknetRun& run);

/// Every size that `random=` can draw, the largest first. None if the network keeps its size.
std::vector<Size> drawn_sizes(const DarknetOutline& outline, const DarknetRun& run);

/// The images that are on the device at once.
int64_t images_at_once(const DarknetOutline& outline, const DarknetRun& run);

}  // namespace snugnet
