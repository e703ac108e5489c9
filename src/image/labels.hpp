#pragma once

#include <span>
#include <string>
#include <vector>

#include "image/font.hpp"

namespace snugnet::canvas {

/// Words for a box.
struct Label {
  Rectangle box;
  std::string name;
  std::string detail;  // follows the name where there is room
  Rgb colour;
};

/// A label as it will be drawn.
struct Tab {
  Rectangle area;
  std::string text;
  Rgb colour;
};

/// Gives each label in turn a place on the edge of its box, within the image and clear of those before it. One that
/// finds none loses its detail, and then is left out. A name that is wider than the image is cut short.
std::vector<Tab> place_labels(Size image, std::span<const Label> labels, Font& font);

/// Places them and draws them. In a crowded image they are smaller than `font_size`.
void draw_labels(Image& image, std::span<const Label> labels, int64_t font_size);

}  // namespace snugnet::canvas
