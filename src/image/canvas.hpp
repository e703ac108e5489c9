#pragma once

#include "image/image.hpp"
#include "image/rectangle.hpp"
#include "maths/colour.hpp"

// Marks on an RGB image. Whatever lies outside it is left out.

namespace snugnet::canvas {

inline constexpr Rgb black = {0, 0, 0};
inline constexpr Rgb white = {full_intensity, full_intensity, full_intensity};

/// Any few numbers in a row get colours that are far apart.
Rgb palette_colour(int32_t number);

/// In pixels.
struct Pen {
  static constexpr int64_t least_font_size = 10;

  int64_t line_width = 1;
  int64_t font_size = least_font_size;
};

/// With it, marks look alike on images of every size, once those are scaled to a screen.
Pen pen_for(Size image);

/// Mixes a colour into one pixel, which must be in the image. `opacity` is from 0 to 1.
inline void blend(Image& image, int64_t y, int64_t x, const Rgb& colour, float opacity) {
  uint8_t* channel = &image.pixels[3 * (y * image.shape.width + x)];
  for (const float intensity : {colour.red, colour.green, colour.blue}) {
    const auto below = static_cast<float>(*channel);
    *channel++ = to_byte(below + opacity * (intensity - below));
  }
}

void fill(Image& image, const Rectangle& area, const Rgb& colour);

enum class Stroke : uint8_t { solid, dashed };

/// Along the inside of the box's edges.
void draw_outline(Image& image, const Rectangle& box, int64_t width, const Rgb& colour, Stroke stroke = Stroke::solid);

// These two are anti-aliased. A pixel's centre is at a half. A mark with a point that is NaN or far away is left out.

/// With round ends.
void draw_line(Image& image, Point from, Point to, float width, const Rgb& colour);
void draw_dot(Image& image, Point centre, float diameter, const Rgb& colour);

}  // namespace snugnet::canvas
