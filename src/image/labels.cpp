#include "image/labels.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace snugnet::canvas {
namespace {

int64_t tab_margin(const Font& font) { return (font.size() + 2) / 4; }

Size tab_size(std::string_view text, Font& font) {
  return {.height = font.size() + tab_margin(font), .width = std::llround(font.width(text)) + 2 * tab_margin(font)};
}

/// Empty if not even three letters fit.
std::string cut_to_fit(const std::string& name, int64_t width, Font& font) {
  if (tab_size(name, font).width <= width) return name;
  std::string longest;
  int letters = 0;
  for (size_t end = 1; end < name.size(); ++end) {
    if ((name[end] & 0xC0) == 0x80) continue;  // within a letter
    std::string text = name.substr(0, end) + "…";
    if (tab_size(text, font).width > width) break;
    if (++letters >= 3) longest = std::move(text);
  }
  return longest;
}

bool intersect(const Rectangle& a, const Rectangle& b) {
  return a.left < b.right() && b.left < a.right() && a.top < b.bottom() && b.top < a.bottom();
}

/// Above the box if it can be, and at a left corner rather than a right one. It never hides most of its own box.
std::optional<Rectangle> free_place(Size image, const Rectangle& box, Size tab, std::span<const Tab> taken) {
  if (tab.width > image.width) return std::nullopt;
  const bool may_lie_inside = box.height >= 2 * tab.height;
  for (const int64_t left : {box.left, box.right() - tab.width}) {
    for (const int64_t top : {box.top - tab.height, box.top, box.bottom(), box.bottom() - tab.height}) {
      const Rectangle area = {top, std::clamp<int64_t>(left, 0, image.width - tab.width), tab.height, tab.width};
      if (top < 0 || area.bottom() > image.height || (!may_lie_inside && intersect(area, box))) continue;
      if (std::ranges::none_of(taken, [&](const Tab& other) { return intersect(area, other.area); })) return area;
    }
  }
  return std::nullopt;
}

/// Up to a quarter smaller, where the labels would hide much of the image.
Font font_for(Size image, std::span<const Label> labels, int64_t size) {
  constexpr double most_hidden = 0.1;
  Font usual(size);
  double area = 1;
  for (const Label& label : labels) {
    const Size tab = tab_size(label.name + label.detail, usual);
    area += static_cast<double>(tab.height * tab.width);
  }
  const double scale =
      std::clamp(std::sqrt(most_hidden * static_cast<double>(image.height * image.width) / area), 0.75, 1.0);
  return Font(std::max<int64_t>(Pen::least_font_size, std::llround(scale * static_cast<double>(size))));
}

}  // namespace

std::vector<Tab> place_labels(Size image, std::span<const Label> labels, Font& font) {
  std::vector<Tab> tabs;
  for (const Label& label : labels) {
    const auto place = [&](std::string text) {
      const auto area = text.empty() ? std::nullopt : free_place(image, label.box, tab_size(text, font), tabs);
      if (area) tabs.push_back({*area, std::move(text), label.colour});
      return area.has_value();
    };
    if (label.detail.empty() || !place(label.name + " " + label.detail))
      place(cut_to_fit(label.name, image.width, font));
  }
  return tabs;
}

void draw_labels(Image& image, std::span<const Label> labels, int64_t font_size) {
  Font font = font_for(image.shape.size(), labels, font_size);
  for (const auto& [area, text, colour] : place_labels(image.shape.size(), labels, font)) {
    fill(image, area, colour);
    const Point start = {
        static_cast<float>(area.left + tab_margin(font)),
        static_cast<float>(area.top) + 0.47F * static_cast<float>(area.height)};  // descenders need room
    font.draw(image, text, start, luma(colour) > full_intensity / 2 ? black : white);
  }
}

}  // namespace snugnet::canvas
