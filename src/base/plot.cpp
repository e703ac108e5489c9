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
constexpr double between_short_numbers = 3.5;
}  // namespace ems

/// The least of 1, 2 or 5 times a power of ten that crosses `length` in at most `most_steps`.
double round_step(double length, int most_steps) {
  double step = std::pow(10, std::floor(std::log10(length / most_steps)));
  for (const double factor : {2.0, 2.5, 2.0}) step *= length / step > most_steps ? factor : 1;
  return step;
}

/// The numbers ... 0.5, 1, 2, 5, 10 ..., with 1 on rung 0. They lie about a third of a decade apart.
double on_rung(int64_t rung) {
  constexpr std::array factors = {1, 2, 5};
  const int64_t within = (rung % 3 + 3) % 3;
  return factors[within] * std::pow(10, (rung - within) / 3);
}

int64_t nearest_rung(double logarithm) { return std::llround(3 * logarithm); }

int horizontal_steps(const Plot::Axis& axis, double length_in_ems) {
  return static_cast<int>(length_in_ems / (axis.most < 1000 ? ems::between_short_numbers : ems::between_numbers));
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
  if (has_rungs()) {
    int64_t first = nearest_rung(first_position_);
    int64_t last = nearest_rung(last_position_);
    if (on_rung(first) > axis_.least) --first;
    if (on_rung(last) < axis_.most || last == first) ++last;
    first_position_ = position_of(on_rung(first));
    last_position_ = position_of(on_rung(last));
  } else if (axis_.logarithmic) {
    first_position_ = std::floor(first_position_);
    last_position_ = std::ceil(last_position_);
  }
  last_position_ = std::max(last_position_, first_position_ + 1e-6);
}

bool Plot::Scale::has_rungs() const { return axis_.logarithmic && axis_.most <= 100 * axis_.least; }

double Plot::Scale::position_of(double value) const { return axis_.logarithmic ? std::log10(value) : value; }

double Plot::Scale::pixel_of(double value) const {
  const double share = (position_of(value) - first_position_) / (last_position_ - first_position_);
  return std::lerp(first_pixel_, last_pixel_, share);
}

std::vector<Plot::Scale::Tick> Plot::Scale::ticks() const {
  if (!axis_.numbered) return {};
  std::vector<double> values;
  if (has_rungs()) {
    for (int64_t rung = nearest_rung(first_position_); rung <= nearest_rung(last_position_); ++rung)
      values.push_back(on_rung(rung));
  } else {
    const double length = last_position_ - first_position_;
    const double step = std::max(round_step(length, most_steps_), axis_.whole || axis_.logarithmic ? 1.0 : 0.0);
    for (int index = 0; index * step <= length * (1 + 1e-9); ++index) {
      const double position = first_position_ + index * step;
      values.push_back(axis_.logarithmic ? std::pow(10, position) : position);
    }
  }
  std::vector<Tick> found;
  for (const double value : values) {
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
              horizontal_steps(bottom, (bottom_right_.x - top_left_.x) / sheet.font_size)),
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
