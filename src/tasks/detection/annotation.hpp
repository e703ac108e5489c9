#pragma once

#include <vector>

#include "graph/shape.hpp"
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

/// What a data set says of one image.
struct ImageLabels {
  std::vector<Annotation> objects;
  Size drawn_on = {0, 0};  // if it gives the boxes in pixels, of an image of this size
};

}  // namespace snugnet
