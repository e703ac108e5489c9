#pragma once

#include <memory>

#include "tasks/data_sets.hpp"

namespace snugnet {

/// The images of the file's lists, with their label files.
std::unique_ptr<DataSets> read_detection_data(const tasks::Task& task, DataFile file, const DataWanted& wanted,
                                              const Audit& audit);

/// A data set's folder, data.yaml or COCO JSON.
std::unique_ptr<DataSets> read_detection_layout(const tasks::Task& task, const Path& data, const DataWanted& wanted,
                                                const Audit& audit);

}  // namespace snugnet
