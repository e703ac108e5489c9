#pragma once

#include <memory>

#include "tasks/data_sets.hpp"

namespace snugnet {

/// The images of the file's lists, whose paths give their classes.
std::unique_ptr<DataSets> read_listed_classes(const tasks::Task& task, DataFile file, const DataWanted& wanted,
                                              const Audit& audit);

/// A folder for each class, or MNIST's or CIFAR's files.
std::unique_ptr<DataSets> read_classes_in(const tasks::Task& task, const Path& folder, const Model& model,
                                          const DataWanted& wanted, const Audit& audit);

/// How many a packed set has, and 0 for folders of classes. Nothing if it looks like neither.
std::optional<int64_t> classes_in_folder(const Path& folder);

}  // namespace snugnet
