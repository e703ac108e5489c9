#pragma once

// The syntax of a COCO JSON. It is streamed, and of a polygon only its extent is kept.

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "data/audit.hpp"
#include "graph/shape.hpp"
#include "tasks/detection/layouts/pixel_boxes.hpp"

namespace snugnet {

inline constexpr int most_json_depth = 64;
inline constexpr Bytes most_json_token_bytes = 64 * mebibyte;  // a string may hold a mask, or an image

struct CocoFile {
  /// A hash, since ids are numbers in most files and text in some.
  using ImageId = uint64_t;

  struct Image {
    ImageId id = 0;
    std::string file_name;
    Size size = {0, 0};
    int line = 0;
  };

  struct Object {
    ImageId image = 0;
    int64_t category = 0;
    Edges edges;
    int line = 0;
    bool is_crowd = false;
  };

  struct Category {
    int64_t id = 0;
    std::string name;
    bool is_placeholder = false;  // the parent that Roboflow gives all classes
    int line = 0;
  };

  std::vector<Image> images;
  std::deque<Object> objects;
  std::vector<Category> categories;
};

/// Throws InputError.
CocoFile read_coco_file(const Path& file, const Audit& audit);

}  // namespace snugnet
