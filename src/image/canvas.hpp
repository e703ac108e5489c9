#pragma once

#include <string>

#include "image/image.hpp"
#include "image/rectangle.hpp"
#include "maths/colour.hpp"

// Marks on an RGB image. Whatever lies outside it is left out.

namespace snugnet::canvas {

inline constexpr Rgb black = {0, 0, 0};
inline constexpr Rgb white = {full_intensity, full_intensity, full_intensity};

/// Any few numbers in a row get colours that are far apart.
Rgb palette_colour(int32_t number);

/// The width of a dot, in pixels, at which marks look alike on images of every size.
int64_t dot_for(Size image);

void fill(Image& image, const Rectangle& area, const Rgb& colour);
void draw_line(Image& image, Point from, Point to, int64_t thickness, const Rgb& colour);

// The font has printable ASCII only. Its sizes are in dots, each of which is `dot` pixels wide.
inline constexpr int64_t text_height = 9;
int64_t text_width(std::string text);
void draw_text(Image& image, std::string text, int64_t top, int64_t left, int64_t dot, const Rgb& colour);

}  // namespace snugnet::canvas
