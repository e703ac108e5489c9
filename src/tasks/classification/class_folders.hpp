#pragma once

#include "tasks/classification/class_set.hpp"

namespace snugnet {

bool has_training_folder(const Path& folder);

/// The images anywhere under train/CLASS/, and those of a folder for validation; or all under CLASS/, as `training`.
/// Classes count in the order of their names, or in that of `trained_names` if there are any: then `training` is read
/// only if there is no other set. Nothing if the folder is not laid out so.
std::optional<ClassSets> read_class_folders(const Path& folder, const Warn& warn,
                                            std::span<const std::string> trained_names = {});

}  // namespace snugnet
