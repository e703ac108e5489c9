#include "tasks/detection/drawing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "image/canvas.hpp"

namespace snugnet {
namespace {

using namespace canvas;

constexpr int64_t text_margin = 2;  // in dots of the font

/// The part within the image. An untrained network can give boxes of any size, NaN too.
Rectangle in_pixels(const Box& box, Size image) {
  const auto pixel = [](float fraction, int64_t side) -> int64_t {
    return fraction > 0 ? std::llround(std::min(fraction, 1.F) * static_cast<float>(side)) : 0;
  };
  const int64_t top = pixel(box.top(), image.height);
  const int64_t left = pixel(box.left(), image.width);
  return {top, left, pixel(box.bottom(), image.height) - top, pixel(box.right(), image.width) - left};
}

void draw_outline(Image& image, const Rectangle& box, int64_t thickness, const Rgb& colour) {
  fill(image, {box.top, box.left, thickness, box.width}, colour);
  fill(image, {box.bottom() - thickness, box.left, thickness, box.width}, colour);
  fill(image, {box.top, box.left, box.height, thickness}, colour);
  fill(image, {box.top, box.right() - thickness, box.height, thickness}, colour);
}

/// The font has printable ASCII only. A name in another script would be all question marks, so the id stands in.
std::string caption(const Detection& detection, std::span<const std::string> names) {
  const int32_t id = detection.class_id;
  const auto printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  const bool named = id >= 0 && id < std::ssize(names) && std::ranges::all_of(names[id], printable);
  return fmt::format("{} {:.0f}%", named ? names[id] : fmt::format("class {}", id), 100 * detection.confidence);
}

/// A tab on top of the box, or inside it where there is no room above.
void draw_label(Image& image, const Rectangle& box, const std::string& text, int64_t dot, const Rgb& colour) {
  const int64_t height = (text_height + text_margin + 1) * dot;
  const int64_t width = (text_width(text) + 2 * text_margin - 1) * dot;
  const int64_t top = box.top >= height ? box.top - height : box.top;
  const int64_t left = std::max<int64_t>(0, std::min(box.left, image.shape.width - width));
  fill(image, {top, left, height, width}, colour);
  const bool bright = luma(colour) > full_intensity / 2;
  draw_text(image, text, top + text_margin * dot, left + text_margin * dot, dot, bright ? black : white);
}

}  // namespace

void draw_detections(Image& image, std::span<const Detection> detections, std::span<const std::string> names) {
  ensure(image.shape.channels == 3, "detections are drawn on an RGB image");
  const Size size = image.shape.size();
  const int64_t dot = dot_for(size);

  // The most confident come last and so lie on top, and no outline crosses a label.
  std::vector<Detection> shown(detections.begin(), detections.end());
  std::erase_if(shown, [&](const Detection& detection) {
    const Rectangle box = in_pixels(detection.box, size);
    return box.height <= 0 || box.width <= 0 || std::isnan(detection.confidence);
  });
  std::ranges::sort(shown, {}, &Detection::confidence);
  for (const Detection& detection : shown) {
    draw_outline(image, in_pixels(detection.box, size), dot + 1, palette_colour(detection.class_id));
  }
  for (const Detection& detection : shown) {
    draw_label(image, in_pixels(detection.box, size), caption(detection, names), dot,
               palette_colour(detection.class_id));
  }
}

}  // namespace snugnet
