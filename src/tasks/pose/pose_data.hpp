#pragma once

#include <memory>

#include "tasks/data_sets.hpp"

namespace snugnet {

/// `data` is a CSV file, a folder with train_joints.csv and test_joints.csv, or a .data file that names such files.
std::unique_ptr<DataSets> read_pose_data(const tasks::Task& task, const Path& data, int64_t joints,
                                         const DataWanted& wanted, const Audit& audit);

}  // namespace snugnet
