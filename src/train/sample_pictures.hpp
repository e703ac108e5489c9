#pragma once

#include "base/file.hpp"
#include "data/sample_source.hpp"
#include "graph/recipe.hpp"

namespace snugnet {

/// Saves the samples that training starts with as aug_N.jpg, with their targets drawn in. Returns how many.
int64_t save_sample_pictures(const SampleSource& samples, const Model& model, int64_t first_iteration,
                             std::span<const std::string> names, const Path& folder);

}  // namespace snugnet
