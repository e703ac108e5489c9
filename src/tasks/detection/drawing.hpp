#pragma once

#include <span>
#include <string>
#include <vector>

#include "image/canvas.hpp"
#include "maths/box.hpp"

namespace snugnet {

/// Draws each box in its class's colour, with the name and the confidence, on an RGB image. Where labels would cover
/// each other, the more confident has the place. A confidence of 1, as a target has, is not written.
void draw_detections(Image& image, std::span<const Detection> detections, std::span<const std::string> names);

/// A detection, and how to draw it.
struct BoxMark {
  Detection detection;
  Rgb colour;
  canvas::Stroke stroke = canvas::Stroke::solid;
  bool labelled = true;
};

/// The same in any style. The first lie on top, and have the first choice of places for their labels.
void draw_boxes(Image& image, std::span<const BoxMark> marks, std::span<const std::string> names,
                const canvas::Pen& pen);

}  // namespace snugnet
