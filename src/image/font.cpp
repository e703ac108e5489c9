#include "image/font.hpp"

#include <stb/stb_truetype.h>

#include <algorithm>
#include <cmath>
#include <locale>
#include <string>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "font_file.hpp"

namespace snugnet::canvas {
namespace {

const stbtt_fontinfo* typeface() {
  static const stbtt_fontinfo face = [] {
    stbtt_fontinfo read = {};
    ensure(stbtt_InitFont(&read, font_file, 0) != 0, "the font that was compiled in is a TrueType file");
    return read;
  }();
  return &face;
}

/// As far as the text is valid.
std::u32string code_points(std::string_view text) {
  static const auto& decoder = std::use_facet<std::codecvt<char32_t, char, std::mbstate_t>>(std::locale::classic());
  std::u32string codes(text.size(), 0);
  std::mbstate_t state = {};
  const char* read = nullptr;
  char32_t* written = nullptr;
  decoder.in(state, text.data(), text.data() + text.size(), read, codes.data(), codes.data() + codes.size(), written);
  codes.resize(written - codes.data());
  return codes;
}

/// Hebrew, Arabic and their neighbours, which the font has, but which need a shaping engine.
bool runs_leftward(char32_t code) { return (code >= 0x590 && code <= 0x8FF) || (code >= 0xFB1D && code <= 0xFEFC); }

}  // namespace

Font::Font(int64_t size) : size_(size), scale_(stbtt_ScaleForMappingEmToPixels(typeface(), static_cast<float>(size))) {}

bool Font::can_draw(std::string_view text) {
  return is_utf8(text) && std::ranges::none_of(code_points(text), [](char32_t code) {
           return runs_leftward(code) || stbtt_FindGlyphIndex(typeface(), static_cast<int>(code)) == 0;
         });
}

const Font::Letter& Font::letter(char32_t code) {
  const auto [entry, is_new] = letters_.try_emplace(code);
  Letter& own = entry->second;
  if (is_new) {
    own.glyph = stbtt_FindGlyphIndex(typeface(), static_cast<int>(code));
    int advance = 0;
    stbtt_GetGlyphHMetrics(typeface(), own.glyph, &advance, nullptr);
    own.advance = scale_ * static_cast<float>(advance);
  }
  return own;
}

const Font::Bitmap& Font::bitmap(int glyph, int phase) {
  const auto [entry, is_new] = bitmaps_.try_emplace({glyph, phase});
  Bitmap& own = entry->second;
  if (is_new) {
    const float shift = static_cast<float>(phase) / phases;
    int left = 0;
    int top = 0;
    int right = 0;
    int bottom = 0;
    stbtt_GetGlyphBitmapBoxSubpixel(typeface(), glyph, scale_, scale_, shift, 0, &left, &top, &right, &bottom);
    own.place = {top, left, bottom - top, right - left};
    own.cover.resize(own.place.height * own.place.width);
    stbtt_MakeGlyphBitmapSubpixel(typeface(), own.cover.data(), right - left, bottom - top, right - left, scale_,
                                  scale_, shift, 0, glyph);
  }
  return own;
}

float Font::width(std::string_view text) {
  float sum = 0;
  for (const char32_t code : code_points(text)) sum += letter(code).advance;
  return sum;
}

void Font::draw(Image& image, std::string_view text, Point start, const Rgb& colour) {
  constexpr float capital_height = 0.73F;  // in ems
  const int64_t baseline = std::llround(start.y + capital_height / 2 * static_cast<float>(size_));
  for (const char32_t code : code_points(text)) {
    const auto [glyph, advance] = letter(code);
    const float column = std::floor(start.x);
    const auto& [place, cover] = bitmap(glyph, static_cast<int>((start.x - column) * phases));
    const int64_t top = baseline + place.top;
    const int64_t left = std::llround(column) + place.left;
    for (int64_t y = std::max<int64_t>(0, -top); y < std::min(place.height, image.shape.height - top); ++y) {
      for (int64_t x = std::max<int64_t>(0, -left); x < std::min(place.width, image.shape.width - left); ++x) {
        if (const uint8_t ink = cover[y * place.width + x]; ink > 0)
          blend(image, top + y, left + x, colour, static_cast<float>(ink) / full_intensity);
      }
    }
    start.x += advance;
  }
}

}  // namespace snugnet::canvas
