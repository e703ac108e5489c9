#pragma once

#include "tasks/data_lists.hpp"
#include "tasks/detection/detection_set.hpp"

namespace snugnet {

struct LayoutSets {
  DataFile file;  // made up to fit
  SetPair<DetectionSet> sets;
};

/// Reads a data set in any layout that find_layout() knows, and settles its classes and its validation set.
LayoutSets read_layout_sets(const Path& data, const DataWanted& wanted, const Audit& audit);

}  // namespace snugnet
