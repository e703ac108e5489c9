#include "base/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"

namespace snugnet {
namespace {

/// Lengths in font sizes.
namespace ems {
constexpr double beside_axis = 5;
constexpr double beside_plain_edge = 3;  // for half of the last number
constexpr double above = 2.4;
constexpr double below = 3.4;
constexpr double gap = 0.6;
constexpr double line = 1.2;
constexpr double between_numbers = 6;
}  // namespace ems

/// The least of 1, 2 or 5 times a power of ten that crosses `length` in at most `most_steps`.
double round_step(double length, int most_steps) {
  double step = std::pow(10, std::floor(std::log10(length / most_steps)));
  for (const double factor : {2.0, 2.5, 2.0}) step *= length / step > most_steps ? factor : 1;
  return step;
}

int vertical_steps(const Plot::Axis& axis) { return axis.logarithmic ? 12 : 6; }

}  // namespace

Plot::Scale::Scale(Axis axis, double first_pixel, double last_pixel, int most_steps)
    : axis_(std::move(axis)),
      first_pixel_(first_pixel),
      last_pixel_(last_pixel),
      most_steps_(std::max(most_steps, 1)),
      first_position_(position_of(axis_.least)),
      last_position_(position_of(axis_.most)) {
  if (axis_.logarithmic) {
    first_position_ = std::floor(first_position_);
    last_position_ = std::ceil(last_position_);
  }
  last_position_ = std::max(last_position_, first_position_ + (axis_.logarithmic ? 1 : 1e-6));
}

double Plot::Scale::position_of(double value) const { return axis_.logarithmic ? std::log10(value) : value; }

double Plot::Scale::pixel_of(double value) const {
  const double share = (position_of(value) - first_position_) / (last_position_ - first_position_);
  return std::lerp(first_pixel_, last_pixel_, share);
}

std::vector<Plot::Scale::Tick> Plot::Scale::ticks() const {
  if (!axis_.numbered) return {};
  const double length = last_position_ - first_position_;
  const double step = std::max(round_step(length, most_steps_), axis_.whole || axis_.logarithmic ? 1.0 : 0.0);
  std::vector<Tick> found;
  for (int index = 0; index * step <= length * (1 + 1e-9); ++index) {
    const double position = first_position_ + index * step;
    const double value = axis_.logarithmic ? std::pow(10, position) : position;
    const bool grouped = value >= 1000 && !axis_.logarithmic;  // powers of ten may be too long to write out
    const std::string number = grouped ? with_thousands(std::llround(value)) : fmt::format("{:g}", value);
    found.push_back({pixel_of(value), number + axis_.unit});
  }
  return found;
}

Plot::Plot(const Sheet& sheet, const Axis& bottom, const Axis& left, const std::optional<Axis>& right)
    : sheet_(sheet),
      top_left_{ems::beside_axis * sheet.font_size, ems::above * sheet.font_size},
      bottom_right_{sheet.width - (right ? ems::beside_axis : ems::beside_plain_edge) * sheet.font_size,
                    sheet.height - ems::below * sheet.font_size},
      bottom_(bottom, top_left_.x, bottom_right_.x,
              static_cast<int>((bottom_right_.x - top_left_.x) / (ems::between_numbers * sheet.font_size))),
      left_(left, bottom_right_.y, top_left_.y, vertical_steps(left)) {
  if (right) right_ = Scale(*right, bottom_right_.y, top_left_.y, vertical_steps(*right));
}

const Plot::Scale& Plot::scale_on(Side side) const {
  return side == Side::bottom ? bottom_ : side == Side::left ? left_ : right_.value();
}

Plot::Point Plot::place(Point values, Side side) const {
  return {bottom_.pixel_of(values.x), scale_on(side).pixel_of(values.y)};
}

Plot::Line Plot::vertical_at(double x) const {
  return {Point{bottom_.pixel_of(x), top_left_.y}, Point{bottom_.pixel_of(x), bottom_right_.y}};
}

std::vector<Plot::Line> Plot::grid(Side side) const {
  std::vector<Line> lines;
  for (const Scale::Tick& tick : scale_on(side).ticks()) {
    lines.push_back(side == Side::bottom ? Line{Point{tick.pixel, top_left_.y}, Point{tick.pixel, bottom_right_.y}}
                                         : Line{Point{top_left_.x, tick.pixel}, Point{bottom_right_.x, tick.pixel}});
  }
  return lines;
}

std::vector<Plot::Label> Plot::labels() const {
  const double gap = ems::gap * sheet_.font_size;
  const double line = ems::line * sheet_.font_size;
  std::vector<Label> all;
  for (const auto& [x, text] : bottom_.ticks()) all.push_back({text, {x, bottom_right_.y + line}, Anchor::middle});
  const Point foot = {(top_left_.x + bottom_right_.x) / 2, bottom_right_.y + (bottom_.axis().numbered ? 2 : 1) * line};
  all.push_back({bottom_.axis().title, foot, Anchor::middle});

  for (const auto& [y, text] : left_.ticks()) all.push_back({text, {top_left_.x - gap, y}, Anchor::end, Side::left});
  all.push_back({left_.axis().title, {gap, 0.75 * line}, Anchor::start, Side::left});

  if (!right_) return all;
  for (const auto& [y, text] : right_->ticks()) {
    all.push_back({text, {bottom_right_.x + gap, y}, Anchor::start, Side::right});
  }
  all.push_back({right_->axis().title, {sheet_.width - gap, 0.75 * line}, Anchor::end, Side::right});
  return all;
}

}  // namespace snugnet
