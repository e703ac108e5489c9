#pragma once

// Ultralytics' data.yaml, which Roboflow and CVAT write too.

#include "tasks/detection/layouts/layout.hpp"

namespace snugnet {

inline constexpr Bytes most_yaml_bytes = 4 * mebibyte;

/// By its name, or else by its keys.
bool is_data_yaml(const Path& file);

/// Its `download` is never run. Throws InputError.
Layout read_data_yaml(const Path& file, bool trains, const Audit& audit);

}  // namespace snugnet
