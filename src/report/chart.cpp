#include "report/chart.hpp"

#include <fmt/core.h>

#include "report/markup.hpp"

namespace snugnet {
namespace {

constexpr double chart_font_size = 13;  // as in page.css

std::string svg_point(Plot::Point pixel) { return fmt::format("{:.1f},{:.1f} ", pixel.x, pixel.y); }

}  // namespace

Chart::Chart(std::string_view description, const Plot::Axis& across, const Plot::Axis& up, int height, int width)
    : plot_({static_cast<double>(width), static_cast<double>(height), chart_font_size}, across, up),
      svg_(fmt::format("<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>\n", width, height,
                       markup::escape(description))) {
  for (const Plot::Line& line : plot_.grid(Plot::Side::left)) add_rule(line, "grid");
  for (const Plot::Label& label : plot_.labels()) add_text(label.text, label.pixel, label.anchor);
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
                      markup::escape(tip));
}

void Chart::add_box(Point low, Point high, std::string_view style, std::string_view tip) {
  const Point from = plot_.place({low.x, high.y});
  const Point to = plot_.place({high.x, low.y});
  svg_ +=
      fmt::format("<rect class='{}' x='{:.2f}' y='{:.2f}' width='{:.2f}' height='{:.2f}'><title>{}</title></rect>\n",
                  style, from.x, from.y, to.x - from.x, to.y - from.y, markup::escape(tip));
}

void Chart::add_area(std::span<const Point> lower, std::span<const Point> upper, std::string_view style) {
  std::string list;
  for (const Point point : upper) list += coordinates(point);
  for (size_t count = lower.size(); count > 0; --count) list += coordinates(lower[count - 1]);
  svg_ += fmt::format("<polygon class='{}' points='{}'/>\n", style, list);
}

void Chart::add_line(std::span<const Point> points, std::string_view style) {
  std::string list;
  for (const Point point : points) list += coordinates(point);
  svg_ += fmt::format("<polyline class='{}' points='{}'/>\n", style, list);
}

void Chart::add_dot(Point point, std::string_view style, std::string_view tip) {
  const Point pixel = plot_.place(point);
  svg_ += fmt::format("<circle class='{}' cx='{:.1f}' cy='{:.1f}' r='5'><title>{}</title></circle>\n", style, pixel.x,
                      pixel.y, markup::escape(tip));
}

void Chart::add_divider(double x, std::string_view on_left, std::string_view on_right) {
  constexpr double gap = 8;
  const Plot::Line line = plot_.vertical_at(x);
  add_rule(line, "divider");
  add_text(on_left, {line[0].x - gap, line[0].y - gap}, Plot::Anchor::end);
  add_text(on_right, {line[0].x + gap, line[0].y - gap}, Plot::Anchor::start);
}

std::string Chart::coordinates(Point point) const { return svg_point(plot_.place(point)); }

void Chart::add_rule(const Plot::Line& pixels, std::string_view style) {
  svg_ += fmt::format("<polyline class='{}' points='{}{}'/>\n", style, svg_point(pixels[0]), svg_point(pixels[1]));
}

void Chart::add_text(std::string_view text, Point pixel, Plot::Anchor anchor) {
  const char* name = anchor == Plot::Anchor::start ? "start" : anchor == Plot::Anchor::end ? "end" : "middle";
  const double baseline = pixel.y + chart_font_size / 3;
  svg_ += fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", pixel.x, baseline, name,
                      markup::escape(text));
}

}  // namespace snugnet
