#pragma once

#include "tasks/classification/class_set.hpp"

namespace snugnet {

/// MNIST's IDX files or CIFAR's binary files, gzipped or not, from the folder or up to two levels below it. If there
/// are several kinds, the model's channels and classes choose. Nothing if there are none. Throws InputError.
std::optional<ClassSets> read_packed_sets(const Path& folder, int64_t channels, int64_t classes, const Warn& warn);

}  // namespace snugnet
