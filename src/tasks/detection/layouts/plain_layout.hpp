#pragma once

#include "tasks/detection/layouts/layout.hpp"
#include "tasks/detection/layouts/survey.hpp"

namespace snugnet {

/// Images with a label file for each, of YOLO's or VOC's, where only names tell which is which. Throws InputError.
Layout plain_layout(const Survey& survey, const Warn& warn);

/// Takes the splits from the lists of images among these files. Returns whether one is for training.
bool take_image_lists(std::span<const Path> files, Layout& layout);

}  // namespace snugnet
