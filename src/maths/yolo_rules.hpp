#pragma once

#include <cfloat>
#include <cstdint>

namespace snugnet {

inline constexpr int max_anchors = 64;

/// A prior box size, in input pixels.
struct Anchor {
  float width = 0;
  float height = 0;

  bool operator==(const Anchor&) const = default;
};

/// How a YOLO head's numbers stand for a box.
struct BoxCoding {
  float centre_scale = 1;  // how far a centre may range, in cells
  bool squashed = false;   // the inputs are already in (0, 1), and a size is 4 t^2 anchors rather than e^t
  bool gaussian = false;   // each of a box's four numbers is followed by its deviation

  bool operator==(const BoxCoding&) const = default;
};

enum class BoxLoss : uint8_t { mse, iou, giou, diou, ciou };

struct YoloLossRules {
  BoxLoss box_loss = BoxLoss::mse;
  float box_weight = 0.75F;
  float object_weight = 1;
  float gradient_weight = 1;      // scales the whole gradient, but not the reported loss
  float max_box_delta = FLT_MAX;  // bounds each target's pull on a box, except under mse
  float ignore_iou = 0.5F;        // above it, a prediction is not pushed towards background
  float truth_iou = 1;            // above it, a prediction is trained as a positive
  float extra_anchor_iou = 1;     // above it, an anchor that is not the best fit also takes a target
  float label_smoothing = 0;
  bool smooth_objectness = false;  // objectness is trained towards the IoU
  float deviation_weight = 1;      // of a Gaussian head

  bool operator==(const YoloLossRules&) const = default;
};

/// YOLOv2's.
struct RegionRules {
  float box_weight = 1;
  float object_weight = 1;
  float background_weight = 1;
  float class_weight = 1;
  float ignore_iou = 0.5F;       // above it, a prediction is not pushed towards background
  bool softmax = false;          // if not, the classes' values count as they are
  bool matches_anchors = false;  // a target goes to the anchor nearest its shape, not to the nearest prediction
  bool rescores = false;         // objectness is trained towards the IoU

  bool operator==(const RegionRules&) const = default;
};

}  // namespace snugnet
