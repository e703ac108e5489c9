#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/plot.hpp"

namespace snugnet {

/// Draws a Plot as SVG. Colours come from the page's style sheet, by the class of each mark.
class Chart {
 public:
  using Point = Plot::Point;

  Chart(std::string_view description, const Plot::Axis& across, const Plot::Axis& up, int height = 300,
        int width = 900);

  /// Fills between two staircases, whose step n runs from n to n + 1.
  void add_band(std::span<const double> lower, std::span<const double> upper, std::string_view style,
                std::string_view tip);
  void add_box(Point low, Point high, std::string_view style, std::string_view tip);
  /// Fills between two lines.
  void add_area(std::span<const Point> lower, std::span<const Point> upper, std::string_view style);
  void add_line(std::span<const Point> points, std::string_view style);
  void add_dot(Point point, std::string_view style, std::string_view tip);
  /// A dashed vertical line, with labels on either side of it.
  void add_divider(double x, std::string_view on_left, std::string_view on_right);

  std::string svg() const { return svg_ + "</svg>\n"; }

 private:
  std::string coordinates(Point point) const;
  void add_rule(const Plot::Line& pixels, std::string_view style);
  void add_text(std::string_view text, Point pixel, Plot::Anchor anchor);

  Plot plot_;
  std::string svg_;
};

}  // namespace snugnet
