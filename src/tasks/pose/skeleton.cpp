#include "tasks/pose/skeleton.hpp"

#include "base/error.hpp"
#include "image/canvas.hpp"

namespace snugnet {

void draw_skeleton(Image& image, std::span<const Point> joints, std::span<const std::pair<int, int>> limbs) {
  using namespace canvas;
  ensure(image.shape.channels == 3, "a skeleton is drawn on an RGB image");
  const int64_t dot = dot_for(image.shape.size());
  int32_t number = 0;
  for (const auto& [from, to] : limbs) draw_line(image, joints[from], joints[to], dot + 1, palette_colour(number++));
  for (const Point joint : joints) {
    draw_line(image, joint, joint, 2 * dot + 3, black);
    draw_line(image, joint, joint, 2 * dot + 1, white);
  }
}

}  // namespace snugnet
