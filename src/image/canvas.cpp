#include "image/canvas.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace snugnet::canvas {
namespace {

/// The first of the rows or columns between two places, and the one after the last, within `count`.
std::pair<int64_t, int64_t> pixels_between(float low, float high, int64_t count) {
  const auto within = [&](float place) { return static_cast<int64_t>(std::clamp<double>(place, 0, count)); };
  return {within(low), within(high + 1)};
}

}  // namespace

Rgb palette_colour(int32_t number) {
  const double turns = 0.58 + 0.618034 * number;  // steps of the golden ratio round the colour wheel, from blue
  const Rgb pure = to_rgb({static_cast<float>(6 * (turns - std::floor(turns))), 0.85F, 245});
  // Pure green glares and pure blue is lost in shadows, so each is mixed with black or white, to one of
  // two brightnesses: one that suits white letters, and one that suits black.
  const float brightness = luma(pure);
  const float wanted = brightness < 135 ? 105 : 160;
  const float added = wanted > brightness ? full_intensity : 0;
  const auto mixed = [&](float own) { return std::lerp(own, added, (wanted - brightness) / (added - brightness)); };
  return {mixed(pure.red), mixed(pure.green), mixed(pure.blue)};
}

Pen pen_for(Size image) {
  // A strip has little room, however long it is.
  const int64_t side = std::min((image.height + image.width) / 2, 2 * std::min(image.height, image.width));
  return {.line_width = 1 + (side + 120) / 400, .font_size = std::max(Pen::least_font_size, 4 + side / 56)};
}

void fill(Image& image, const Rectangle& area, const Rgb& colour) {
  const std::array<uint8_t, 3> bytes = {to_byte(colour.red), to_byte(colour.green), to_byte(colour.blue)};
  const int64_t left = std::max<int64_t>(area.left, 0);
  const int64_t columns = std::min(area.right(), image.shape.width) - left;
  if (columns <= 0) return;
  for (int64_t y = std::max<int64_t>(area.top, 0); y < std::min(area.bottom(), image.shape.height); ++y) {
    uint8_t* row = &image.pixels[3 * (y * image.shape.width + left)];
    for (int64_t x = 0; x < columns; ++x) std::ranges::copy(bytes, row + 3 * x);
  }
}

void draw_outline(Image& image, const Rectangle& box, int64_t width, const Rgb& colour, Stroke stroke) {
  const int64_t dash = stroke == Stroke::dashed ? 2 * width + 3 : std::max(box.width, box.height);
  const int64_t period = dash + width + 2;
  width = std::min({width, box.width, box.height});
  for (int64_t x = box.left; x < box.right(); x += period) {
    for (const int64_t y : {box.top, box.bottom() - width})
      fill(image, {y, x, width, std::min(dash, box.right() - x)}, colour);
  }
  for (int64_t y = box.top; y < box.bottom(); y += period) {
    for (const int64_t x : {box.left, box.right() - width})
      fill(image, {y, x, std::min(dash, box.bottom() - y), width}, colour);
  }
}

void draw_line(Image& image, Point from, Point to, float width, const Rgb& colour) {
  const auto is_near = [&](Point point) {
    const auto limit = static_cast<float>(2 * (image.shape.height + image.shape.width));
    return std::abs(point.x) < limit && std::abs(point.y) < limit;  // not NaN, either
  };
  if (!is_near(from) || !is_near(to)) return;
  const Point way = {to.x - from.x, to.y - from.y};
  const float length_squared = std::max(square(way.x) + square(way.y), 1e-12F);
  const float reach = (width + 1) / 2;  // a pixel whose centre is further from the line stays as it is
  const auto [top, bottom] =
      pixels_between(std::min(from.y, to.y) - reach, std::max(from.y, to.y) + reach, image.shape.height);
  for (int64_t y = top; y < bottom; ++y) {
    const float down = static_cast<float>(y) + 0.5F - from.y;
    // Only the part of the line that is within reach of this row matters.
    const auto x_at = [&](float offset, float if_level) {
      return from.x + way.x * (way.y == 0 ? if_level : std::clamp((down + offset) / way.y, 0.0F, 1.0F));
    };
    const auto [low, high] = std::minmax({x_at(-reach, 0), x_at(reach, 1)});
    const auto [left, right] = pixels_between(low - reach, high + reach, image.shape.width);
    for (int64_t x = left; x < right; ++x) {
      const float across = static_cast<float>(x) + 0.5F - from.x;
      const float along = std::clamp((across * way.x + down * way.y) / length_squared, 0.0F, 1.0F);
      const float cover = reach - std::sqrt(square(across - along * way.x) + square(down - along * way.y));
      if (cover > 0) blend(image, y, x, colour, std::min(cover, 1.0F));
    }
  }
}

void draw_dot(Image& image, Point centre, float diameter, const Rgb& colour) {
  draw_line(image, centre, centre, diameter, colour);
}

}  // namespace snugnet::canvas
