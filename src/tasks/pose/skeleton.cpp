#include "tasks/pose/skeleton.hpp"

#include "base/error.hpp"

namespace snugnet {

void draw_skeleton(Image& image, std::span<const Point> joints, Limbs limbs, std::optional<Rgb> colour) {
  ensure(image.shape.channels == 3, "a skeleton is drawn on an RGB image");
  const float width = 1.5F * static_cast<float>(canvas::pen_for(image.shape.size()).line_width);
  // A dark edge sets a limb off from a background of its own colour.
  for (const auto& [from, to] : limbs) canvas::draw_line(image, joints[from], joints[to], 1.6F * width, canvas::black);
  int32_t number = 0;
  for (const auto& [from, to] : limbs)
    canvas::draw_line(image, joints[from], joints[to], width, colour.value_or(canvas::palette_colour(number++)));
  for (const Point joint : joints) {
    canvas::draw_dot(image, joint, 2.6F * width, canvas::black);
    canvas::draw_dot(image, joint, 2 * width, colour.value_or(canvas::white));
  }
}

}  // namespace snugnet
