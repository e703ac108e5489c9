#include "image/canvas.hpp"

#include <stb/stb_easy_font.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace snugnet::canvas {

Rgb palette_colour(int32_t number) {
  const double turns = 0.33 + 0.618034 * number;  // steps of the golden ratio round the colour wheel
  return to_rgb({static_cast<float>(6 * (turns - std::floor(turns))), 0.8F, 240});
}

int64_t dot_for(Size image) { return std::max<int64_t>(1, (image.height + image.width + 350) / 700); }

void fill(Image& image, const Rectangle& area, const Rgb& colour) {
  const std::array<uint8_t, 3> bytes = {to_byte(colour.red), to_byte(colour.green), to_byte(colour.blue)};
  for (int64_t y = std::max<int64_t>(area.top, 0); y < std::min(area.bottom(), image.shape.height); ++y) {
    for (int64_t x = std::max<int64_t>(area.left, 0); x < std::min(area.right(), image.shape.width); ++x) {
      std::ranges::copy(bytes, &image.pixels[3 * (y * image.shape.width + x)]);
    }
  }
}

void draw_line(Image& image, Point from, Point to, int64_t thickness, const Rgb& colour) {
  const auto within_reach = [&](Point point) {
    const auto reach = static_cast<float>(2 * (image.shape.height + image.shape.width));
    return std::abs(point.x) < reach && std::abs(point.y) < reach;  // not NaN, either
  };
  if (!within_reach(from) || !within_reach(to)) return;
  const int64_t steps = std::llround(std::max(std::abs(to.x - from.x), std::abs(to.y - from.y))) + 1;
  for (int64_t step = 0; step <= steps; ++step) {
    const auto edge = [&](float start, float end) {
      const float along = static_cast<float>(step) / static_cast<float>(steps);
      return std::llround(std::lerp(start, end, along) - static_cast<float>(thickness) / 2);
    };
    fill(image, {edge(from.y, to.y), edge(from.x, to.x), thickness, thickness}, colour);
  }
}

int64_t text_width(std::string text) { return stb_easy_font_width(text.data()); }

void draw_text(Image& image, std::string text, int64_t top, int64_t left, int64_t dot, const Rgb& colour) {
  struct Corner {
    float x, y, z;
    uint32_t colour;
  };
  using Stroke = std::array<Corner, 4>;  // clockwise from the top left
  constexpr size_t most_strokes_per_letter = 16;
  std::vector<Stroke> strokes(text.size() * most_strokes_per_letter);
  strokes.resize(stb_easy_font_print(0, 0, text.data(), nullptr, strokes.data(),
                                     static_cast<int>(strokes.size() * sizeof(Stroke))));
  const auto pixels = [&](float dots) { return std::llround(dots) * dot; };
  for (const Stroke& stroke : strokes) {
    const Corner& from = stroke[0];
    const Corner& to = stroke[2];
    fill(image, {top + pixels(from.y), left + pixels(from.x), pixels(to.y - from.y), pixels(to.x - from.x)}, colour);
  }
}

}  // namespace snugnet::canvas
