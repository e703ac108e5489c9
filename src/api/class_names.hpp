#pragma once

// Finds the names of a trained model's classes. Not public.

#include <optional>
#include <vector>

#include "base/file.hpp"

namespace snugnet {

/// Those in `given`; else those that training left beside the weights; else a fitting .names file's beside the model;
/// else numbered ones.
std::vector<std::string> class_names(const std::optional<Path>& given, const Path& model, const Path& weights,
                                     size_t classes);

}  // namespace snugnet
