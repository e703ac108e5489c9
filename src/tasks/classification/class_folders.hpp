#pragma once

#include "tasks/classification/class_set.hpp"

namespace snugnet {

/// The images anywhere under train/CLASS/, and those of a folder for validation. Classes count in the order of their
/// names, or in that of `trained_names` if there are any: then only validation is read. Nothing if the folder is not
/// laid out so.
std::optional<ClassSets> read_class_folders(const Path& folder, int64_t classes, const Warn& warn,
                                            std::span<const std::string> trained_names = {});

}  // namespace snugnet
