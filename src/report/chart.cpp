#include "report/chart.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"

namespace snugnet {
namespace {

constexpr double chart_width = 900;
constexpr double left_margin = 60;
constexpr double right_margin = 24;
constexpr double top_margin = 30;
constexpr double bottom_margin = 44;

/// From zero to `most`, in steps of 1, 2 or 5 times a power of ten.
std::vector<double> round_values(double most, int at_most) {
  double step = std::pow(10, std::floor(std::log10(most / at_most)));
  for (const double factor : {2.0, 2.5, 2.0}) step *= most / step > at_most ? factor : 1;
  std::vector<double> values;
  for (int index = 0; index * step <= most * (1 + 1e-9); ++index) values.push_back(index * step);
  return values;
}

std::string tick_label(double value) {
  return value >= 1000 ? with_thousands(std::llround(value)) : fmt::format("{:g}", value);
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    switch (letter) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

Chart::Chart(std::string_view description, const Axis& across, const Axis& up, int height)
    : most_{std::max(across.most, 1e-6), std::max(up.most, 1e-6)},
      height_(height),
      svg_(fmt::format("<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>\n", chart_width, height,
                       escape_html(description))) {
  for (const double value : round_values(most_.y, 6)) {
    const Point ends[] = {{0, value}, {most_.x, value}};
    add_line(ends, "grid");
    add_text({left_margin - 8, place(ends[0]).y + 4}, "end", tick_label(value));
  }
  for (const double value : across.numbered ? round_values(most_.x, 10) : std::vector<double>()) {
    add_text({place({value, 0}).x, height - bottom_margin + 18}, "middle", tick_label(value));
  }
  add_text({(left_margin + chart_width - right_margin) / 2, height - (across.numbered ? 6.0 : 24.0)}, "middle",
           across.title);
  add_text({0, 12}, "start", up.title);
}

void Chart::add_band(std::span<const double> lower, std::span<const double> upper, std::string_view style,
                     std::string_view tip) {
  std::string there;
  std::string back;
  for (size_t step = 0; step < upper.size(); ++step) {
    const auto x = static_cast<double>(step);
    there += coordinates({x, upper[step]}) + coordinates({x + 1, upper[step]});
    const size_t mirrored = upper.size() - 1 - step;
    const auto mirrored_x = static_cast<double>(mirrored);
    back += coordinates({mirrored_x + 1, lower[mirrored]}) + coordinates({mirrored_x, lower[mirrored]});
  }
  svg_ += fmt::format("<polygon class='{}' points='{}{}'><title>{}</title></polygon>\n", style, there, back,
                      escape_html(tip));
}

void Chart::add_box(Point low, Point high, std::string_view style, std::string_view tip) {
  const Point from = place({low.x, high.y});
  const Point to = place({high.x, low.y});
  svg_ +=
      fmt::format("<rect class='{}' x='{:.2f}' y='{:.2f}' width='{:.2f}' height='{:.2f}'><title>{}</title></rect>\n",
                  style, from.x, from.y, to.x - from.x, to.y - from.y, escape_html(tip));
}

void Chart::add_line(std::span<const Point> points, std::string_view style) {
  std::string list;
  for (const Point point : points) list += coordinates(point);
  svg_ += fmt::format("<polyline class='{}' points='{}'/>\n", style, list);
}

void Chart::add_dot(Point point, std::string_view style, std::string_view tip) {
  const Point pixel = place(point);
  svg_ += fmt::format("<circle class='{}' cx='{:.1f}' cy='{:.1f}' r='5'><title>{}</title></circle>\n", style, pixel.x,
                      pixel.y, escape_html(tip));
}

void Chart::add_divider(double x, std::string_view on_left, std::string_view on_right) {
  const Point ends[] = {{x, 0}, {x, most_.y}};
  add_line(ends, "divider");
  add_text({place(ends[0]).x - 8, top_margin - 6}, "end", on_left);
  add_text({place(ends[0]).x + 8, top_margin - 6}, "start", on_right);
}

Chart::Point Chart::place(Point point) const {
  return {std::lerp(left_margin, chart_width - right_margin, point.x / most_.x),
          std::lerp(height_ - bottom_margin, top_margin, point.y / most_.y)};
}

std::string Chart::coordinates(Point point) const {
  const Point pixel = place(point);
  return fmt::format("{:.1f},{:.1f} ", pixel.x, pixel.y);
}

void Chart::add_text(Point pixel, std::string_view anchor, std::string_view text) {
  svg_ += fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", pixel.x, pixel.y, anchor,
                      escape_html(text));
}

}  // namespace snugnet
