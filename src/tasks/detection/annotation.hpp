#pragma once

#include "maths/box.hpp"

namespace snugnet {

/// A labelled object, and how it counts.
struct Annotation {
  enum class Kind : uint8_t {
    plain,
    difficult,  // VOC's: it is trained on, but in a score it is neither found nor missed
    crowd       // COCO's region of many objects: it is not trained on, and excuses the detections within it
  };

  Box box;
  int32_t class_id = 0;
  Kind kind = Kind::plain;
};

}  // namespace snugnet
