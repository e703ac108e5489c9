#include "tasks/detection/drawing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "image/labels.hpp"

namespace snugnet {
namespace {

/// The part within the image. An untrained network can give boxes of any size, NaN too.
Rectangle in_pixels(const Box& box, Size image) {
  const auto pixel = [](float fraction, int64_t side) -> int64_t {
    return fraction > 0 ? std::llround(std::min(fraction, 1.F) * static_cast<float>(side)) : 0;
  };
  const int64_t top = pixel(box.top(), image.height);
  const int64_t left = pixel(box.left(), image.width);
  return {top, left, pixel(box.bottom(), image.height) - top, pixel(box.right(), image.width) - left};
}

/// A name in a script that the font lacks would be a row of empty squares, so the number stands in.
std::string drawn_name(int32_t class_id, std::span<const std::string> names) {
  const bool named = class_id >= 0 && class_id < std::ssize(names) && canvas::Font::can_draw(names[class_id]);
  return named ? names[class_id] : fmt::format("class {}", class_id);
}

}  // namespace

void draw_boxes(Image& image, std::span<const BoxMark> marks, std::span<const std::string> names,
                const canvas::Pen& pen) {
  ensure(image.shape.channels == 3, "boxes are drawn on an RGB image");
  std::vector<canvas::Label> labels;
  for (size_t count = marks.size(); count > 0; --count) {
    const BoxMark& mark = marks[count - 1];
    const auto& [box, class_id, confidence] = mark.detection;
    const Rectangle area = in_pixels(box, image.shape.size());
    if (area.height <= 0 || area.width <= 0) continue;
    canvas::draw_outline(image, area, pen.line_width, mark.colour, mark.stroke);
    if (!mark.labelled) continue;
    labels.push_back({area, drawn_name(class_id, names), confidence < 1 ? fmt::format("{:.0f}%", 100 * confidence) : "",
                      mark.colour});
  }
  std::ranges::reverse(labels);
  canvas::draw_labels(image, labels, pen.font_size);  // last, so that no outline crosses one
}

void draw_detections(Image& image, std::span<const Detection> detections, std::span<const std::string> names) {
  std::vector<BoxMark> marks;
  for (const Detection& detection : detections) {
    if (!std::isnan(detection.confidence)) marks.push_back({detection, canvas::palette_colour(detection.class_id)});
  }
  std::ranges::stable_sort(marks, std::greater(), [](const BoxMark& mark) { return mark.detection.confidence; });
  draw_boxes(image, marks, names, canvas::pen_for(image.shape.size()));
}

}  // namespace snugnet
