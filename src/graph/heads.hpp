#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/shape.hpp"
#include "maths/aligned_rules.hpp"
#include "maths/class_loss.hpp"
#include "maths/pyramid.hpp"
#include "maths/yolo_grid.hpp"

namespace snugnet {

// A head is a named loss. It compares its input with the targets in training, and otherwise decodes it into outputs.

/// What a head's loss is given for each image.
enum class Targets : uint8_t {
  boxes,   // a list of TargetBox
  values,  // one for each output
};

/// Darknet's YOLO loss. It reads its input as boxes: for each anchor of the mask x, y, width, height, objectness and
/// the classes.
struct YoloHead {
  static constexpr std::string_view name = "yolo";
  static constexpr Targets targets = Targets::boxes;

  int64_t classes = 1;
  std::vector<Anchor> anchors;  // of all heads, since a target goes to the best of them all
  std::vector<int> mask;        // the anchors that this head predicts
  BoxCoding coding;
  YoloLossRules loss;

  int64_t channels() const { return std::ssize(mask) * grid({}, {}).channels_per_box(); }
  YoloGrid grid(Size cells, Size input) const;
  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const YoloHead&) const = default;
};

/// Darknet's loss for YOLOv2.
struct RegionHead {
  static constexpr std::string_view name = "region";
  static constexpr Targets targets = Targets::boxes;

  int64_t classes = 1;
  std::vector<Anchor> anchors;  // in cells
  RegionRules rules;

  int64_t channels() const { return as_yolo().channels(); }
  YoloGrid grid(Size cells) const { return as_yolo().grid(cells, cells); }
  Shape output_shape(std::span<const Shape> inputs) const { return as_yolo().output_shape(inputs); }
  bool operator==(const RegionHead&) const = default;

  /// A YOLO head with the same layout.
  YoloHead as_yolo() const;
};

/// The task-aligned loss of an anchor-free detector. Its inputs are each level's distances, the finest first, and then
/// each level's classes. It decodes them into a row of cells, each with a YOLO head's values and an objectness of 1.
struct AnchorFreeHead {
  static constexpr std::string_view name = "anchor-free";
  static constexpr Targets targets = Targets::boxes;

  int64_t classes = 1;
  AlignedRules loss;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const AnchorFreeHead&) const = default;
};

/// A softmax over all the values of its input, which count by channel, row and column.
struct ClassHead {
  static constexpr std::string_view name = "softmax";
  static constexpr Targets targets = Targets::values;

  ClassRules rules;

  Shape output_shape(std::span<const Shape> inputs) const { return only(inputs); }
  bool operator==(const ClassHead&) const = default;
};

/// Reads one pixel as x and y of each joint, from -0.5 to 0.5 across the input.
struct JointHead {
  static constexpr std::string_view name = "joints";
  static constexpr Targets targets = Targets::values;

  using Pairs = std::vector<std::pair<int, int>>;

  int64_t joints = 1;
  Pairs mirrored;  // the joints that change places in a mirror
  Pairs limbs;     // those that a drawing joins

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const JointHead&) const = default;
};

}  // namespace snugnet
