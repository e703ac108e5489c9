#pragma once

#include <cstdint>

#include "maths/portable.hpp"

namespace snugnet {

inline constexpr float full_intensity = 255;

/// Each from 0 to full_intensity.
struct Rgb {
  float red = 0;
  float green = 0;
  float blue = 0;
};

struct Hsv {
  float hue = 0;         // in sixths of a turn from red, 0 to 6
  float saturation = 0;  // 0 to 1
  float value = 0;       // 0 to full_intensity
};

struct ColourShift {
  float hue = 0;         // turns of the colour wheel, -1 to 1
  float saturation = 1;  // a factor
  float exposure = 1;    // a factor

  bool operator==(const ColourShift&) const = default;
};

/// Rounds an intensity, halves upward. Unlike lroundf, it vectorises.
SNUGNET_PORTABLE uint8_t to_byte(float intensity) {
  return static_cast<uint8_t>(intensity + 0.5F);  // NOLINT(bugprone-incorrect-roundings): it is never negative
}

/// Brightness by the weights of ITU-R BT.601.
SNUGNET_PORTABLE float luma(const Rgb& colour) {
  return 0.299F * colour.red + 0.587F * colour.green + 0.114F * colour.blue;
}

/// Brings a hue that is at most one turn off back onto the wheel.
SNUGNET_PORTABLE float wrapped_hue(float hue) { return hue + (hue < 0 ? 6.F : 0.F) - (hue >= 6 ? 6.F : 0.F); }

SNUGNET_PORTABLE Hsv to_hsv(const Rgb& colour) {
  constexpr float tiny = 1e-6F;  // stands in for the divisors of grey and black, whose numerators are 0
  const float most = greater(colour.red, greater(colour.green, colour.blue));
  const float chroma = most - lesser(colour.red, lesser(colour.green, colour.blue));
  const bool red_leads = most == colour.red;
  const bool green_leads = most == colour.green;
  const float primary = red_leads ? 0.F : green_leads ? 2.F : 4.F;
  const float next = red_leads ? colour.green : green_leads ? colour.blue : colour.red;
  const float previous = red_leads ? colour.blue : green_leads ? colour.red : colour.green;
  return {wrapped_hue(primary + (next - previous) / greater(chroma, tiny)), chroma / greater(most, tiny), most};
}

SNUGNET_PORTABLE float hue_distance(float a, float b) { return greater(a - b, b - a); }

SNUGNET_PORTABLE Rgb to_rgb(const Hsv& colour) {
  // A primary is full within one sixth of its own hue, and gone from two sixths on. Red's is opposite to 3.
  const float chroma = colour.value * colour.saturation;
  return {colour.value - chroma * clamped(2 - hue_distance(colour.hue, 3), 0, 1),
          colour.value - chroma * clamped(hue_distance(colour.hue, 2) - 1, 0, 1),
          colour.value - chroma * clamped(hue_distance(colour.hue, 4) - 1, 0, 1)};
}

SNUGNET_PORTABLE float shifted(float grey, const ColourShift& shift) {
  return lesser(grey * shift.exposure, full_intensity);
}

SNUGNET_PORTABLE Rgb shifted(const Rgb& colour, const ColourShift& shift) {
  const Hsv hsv = to_hsv(colour);
  return to_rgb(
      {wrapped_hue(hsv.hue + 6 * shift.hue), lesser(hsv.saturation * shift.saturation, 1), shifted(hsv.value, shift)});
}

}  // namespace snugnet
