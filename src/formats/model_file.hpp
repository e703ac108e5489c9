#pragma once

#include "base/file.hpp"
#include "formats/cfg_overrides.hpp"
#include "graph/recipe.hpp"

namespace snugnet {

/// Reads a Darknet cfg or a CUDA-CNN config, whichever the text is.
Model read_model_file(const Path& path, std::span<const Override> overrides, const Warn& warn);

}  // namespace snugnet
