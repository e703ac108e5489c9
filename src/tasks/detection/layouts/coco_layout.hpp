#pragma once

// Which of COCO's files belong together.

#include "tasks/detection/layouts/layout.hpp"

namespace snugnet {

/// By its name, or else by how it starts.
bool is_coco_file(const Path& file);

/// Of the files in a folder. Throws InputError if two are for one split.
Layout coco_layout(const Path& root, std::vector<Path> files);

/// Of one file. If it is named for training, its namesake for validation comes with it.
Layout coco_layout(const Path& file);

}  // namespace snugnet
