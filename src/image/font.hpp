#pragma once

#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "image/canvas.hpp"

namespace snugnet::canvas {

/// DejaVu Sans at one size, for lines of UTF-8. It keeps the glyphs that it has rendered, so it is for one thread.
class Font {
 public:
  /// The size is an em in pixels, as in CSS.
  explicit Font(int64_t size);

  /// Whether the text would come out as it should: the font has its letters, and they run from left to right.
  static bool can_draw(std::string_view text);

  int64_t size() const { return size_; }
  float width(std::string_view text);
  /// `start` is at the left of the text, and at half the height of its capitals.
  void draw(Image& image, std::string_view text, Point start, const Rgb& colour);

 private:
  /// A glyph may start at so many places within a pixel, or small text would be spaced unevenly.
  static constexpr int phases = 3;

  struct Letter {
    int glyph = 0;
    float advance = 0;
  };
  struct Bitmap {
    Rectangle place;  // from the start of the baseline
    std::vector<uint8_t> cover;
  };

  const Letter& letter(char32_t code);
  const Bitmap& bitmap(int glyph, int phase);

  int64_t size_;
  float scale_;
  std::unordered_map<char32_t, Letter> letters_;
  std::map<std::pair<int, int>, Bitmap> bitmaps_;
};

}  // namespace snugnet::canvas
