#pragma once

#include "fuzz/harness.hpp"
#include "tasks/detection/layouts/layout_sets.hpp"

namespace snugnet::fuzz {

/// Reads the data set that this file makes of two images, one of which has YOLO labels.
inline void read_data_set_with(const Path& name, std::string_view bytes) {
  [[maybe_unused]] static const Path files[] = {write_scratch("set/images/a.ppm", "P5 2 1 255 ab"),
                                                write_scratch("set/valid/b.ppm", "P5 1 2 255 ab"),
                                                write_scratch("set/valid/b.txt", "0 0.5 0.5 0.1 0.1\n")};
  const Path file = write_scratch("set" / name, bytes);
  const auto [made, sets] =
      read_layout_sets(is_layout(file) ? file : file.parent_path(), {.training = true}, ignore_warning);
  for (int64_t index = 0; index < sets.training->size(); ++index) {
    for (const auto& [box, class_id] : sets.training->targets(index)) {
      require(class_id >= 0 && class_id < std::ssize(made.names), "a box has one of the classes");
      require(box.width > 0 && box.height > 0 && box.left() > -0.01F && box.right() < 1.01F, "it lies in its image");
    }
  }
}

}  // namespace snugnet::fuzz
