#pragma once

#include <array>
#include <cmath>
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

SNUGNET_PORTABLE float hue_distance(float a, float b) { return greater(a - b, b - a); }

SNUGNET_PORTABLE Rgb to_rgb(const Hsv& colour) {
  // A primary is full within one sixth of its own hue, and gone from two sixths on. Red's is opposite to 3.
  const float chroma = colour.value * colour.saturation;
  return {colour.value - chroma * clamped(2 - hue_distance(colour.hue, 3), 0, 1),
          colour.value - chroma * clamped(hue_distance(colour.hue, 2) - 1, 0, 1),
          colour.value - chroma * clamped(hue_distance(colour.hue, 4) - 1, 0, 1)};
}

/// Does what a round trip through HSV would, in half the arithmetic: it is most of the loader's work.
class ColourShifter {
 public:
  explicit ColourShifter(const ColourShift& shift)
      : thirds_((static_cast<int>(std::lround(3 * shift.hue)) + 3) % 3),
        sixths_(6 * shift.hue - 2 * std::round(3 * shift.hue)),
        saturation_(shift.saturation),
        exposure_(shift.exposure) {}

  float operator()(float grey) const { return lesser(grey * exposure_, full_intensity); }

  Rgb operator()(const Rgb& colour) const {
    return of([&](int channel) { return std::array{colour.red, colour.green, colour.blue}[channel]; });
  }

  /// Of the colour with the channels intensity(0), intensity(1) and intensity(2).
  template <class Intensity>
  Rgb of(const Intensity& intensity) const {
    // A third of a turn only moves each channel to the next.
    const float red = intensity((3 - thirds_) % 3);
    const float green = intensity((4 - thirds_) % 3);
    const float blue = intensity((5 - thirds_) % 3);

    const float most = greater(greater(red, green), blue);
    const float middle = clamped(blue, lesser(red, green), greater(red, green));
    const float least = lesser(lesser(red, green), blue);
    const float chroma = most - least;
    const float value = (*this)(most);
    constexpr float tiny = 1e-12F;  // stands in for the divisor of a grey, whose numerator is 0
    const float gain = value * lesser(chroma * saturation_, most) / greater(chroma * most, tiny);

    // Round the wheel, a channel ramps by the chroma in each sixth, and is cut off at the least and the most. Uncut, it
    // would lie twice as far from the middle one.
    const float step = sixths_ * chroma;
    const auto turned = [&](float own, bool rises) {
      return value - gain * (most - clamped(own + (own - middle) + (rises ? step : -step), least, most));
    };
    return {turned(red, blue > green), turned(green, red > blue), turned(blue, green > red)};
  }

 private:
  int thirds_;
  float sixths_;  // the rest of the turn, from -1 to 1
  float saturation_, exposure_;
};

}  // namespace snugnet
