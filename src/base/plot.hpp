#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace snugnet {

/// The scales, ticks and layout of a chart. It draws nothing, so the same layout serves SVG and pixels.
class Plot {
 public:
  /// A pair of values, or a pixel, counted from the top left.
  struct Point {
    double x = 0;
    double y = 0;
  };

  struct Axis {
    std::string title;
    double most = 1;
    bool numbered = true;
    bool whole = false;        // no tick falls between two integers
    bool logarithmic = false;  // widened to round numbers; `least` must be above 0
    double least = 0;
    std::string unit;  // follows each number
  };

  /// In pixels. Margins and gaps grow with the lettering.
  struct Sheet {
    double width = 0;
    double height = 0;
    double font_size = 0;
  };

  enum class Side : uint8_t { bottom, left, right };
  enum class Anchor : uint8_t { start, middle, end };

  struct Label {
    std::string text;
    Point pixel;  // at half the height of the letters
    Anchor anchor = Anchor::start;
    Side side = Side::bottom;  // of the axis that it belongs to
  };

  using Line = std::array<Point, 2>;

  Plot(const Sheet& sheet, const Axis& bottom, const Axis& left, const std::optional<Axis>& right = std::nullopt);

  /// The pixel of a pair of values, with y on the axis of that side.
  Point place(Point values, Side side = Side::left) const;
  /// In pixels, from the top of the plot to its bottom.
  Line vertical_at(double x) const;
  /// In pixels: a line across the plot at each tick of that side's axis.
  std::vector<Line> grid(Side side) const;
  /// The numbers and titles of all axes.
  std::vector<Label> labels() const;

 private:
  /// An axis that runs between two pixels.
  class Scale {
   public:
    struct Tick {
      double pixel;
      std::string text;
    };

    Scale(Axis axis, double first_pixel, double last_pixel, int most_steps);

    double pixel_of(double value) const;
    std::vector<Tick> ticks() const;
    const Axis& axis() const { return axis_; }

   private:
    /// A logarithmic axis that is too short for whole decades has ticks at 1, 2 and 5 times a power of ten.
    bool has_rungs() const;
    /// The value itself, or its logarithm.
    double position_of(double value) const;

    Axis axis_;
    double first_pixel_, last_pixel_;
    int most_steps_;
    double first_position_, last_position_;
  };

  const Scale& scale_on(Side side) const;

  Sheet sheet_;
  Point top_left_, bottom_right_;
  Scale bottom_, left_;
  std::optional<Scale> right_;
};

}  // namespace snugnet
