#pragma once

#include "tasks/detection/detection_set.hpp"
#include "tasks/detection/layouts/class_table.hpp"

namespace snugnet {

/// `root` is the Layout's. What is faulty is reported, and left out.
std::unique_ptr<DetectionSet> read_coco_set(const Path& file, const Path& root, ClassTable& classes,
                                            Orientation orientation, const Audit& audit);

}  // namespace snugnet
