#include "train/loss_chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/text.hpp"
#include "data/canvas.hpp"

namespace snugnet {
namespace {

constexpr Shape picture = {3, 640, 1000};
constexpr Rectangle plot = {60, 100, 520, 801};
constexpr int64_t dot = 2;
constexpr int64_t gap = 10;
constexpr Rgb loss_colour = {30, 90, 200};
constexpr Rgb score_colour = {205, 60, 40};
constexpr Rgb rule_colour = {225, 225, 225};

/// `height` runs from 0 at the bottom to 1 at the top.
Point place(int64_t column, double height) {
  return {static_cast<float>(plot.left + column), static_cast<float>(plot.bottom() - height * plot.height)};
}

/// `anchor` is the share of the text that lies left of x.
void label(Image& image, const std::string& text, Point at, float anchor, const Rgb& colour) {
  const float left = at.x - anchor * static_cast<float>(dot * canvas::text_width(text));
  canvas::draw_text(image, text, std::llround(at.y) - dot * canvas::text_height / 2, std::llround(left), dot, colour);
}

/// Joins each point to the one before.
class Pen {
 public:
  Pen(Image& image, const Rgb& colour, int64_t mark) : image_(image), colour_(colour), mark_(mark) {}

  void move_to(Point point) {
    canvas::draw_line(image_, last_.value_or(point), point, 2, colour_);
    canvas::draw_line(image_, point, point, mark_, colour_);
    last_ = point;
  }

 private:
  Image& image_;
  Rgb colour_;
  int64_t mark_;
  std::optional<Point> last_;
};

void draw_axes(Image& image, int64_t iterations, int lowest_power, int decades, bool has_scores) {
  constexpr int parts = 5;
  for (int part = 0; part <= parts; ++part) {
    const int64_t column = part * (plot.width - 1) / parts;
    const Point foot = place(column, 0);
    const Point side = place(plot.width + gap, static_cast<double>(part) / parts);
    canvas::draw_line(image, foot, place(column, 1), 1, rule_colour);
    label(image, with_thousands(iterations * part / parts), {foot.x, foot.y + 2 * gap}, 0.5F, canvas::black);
    if (has_scores) label(image, fmt::format("{}%", 100 * part / parts), side, 0, score_colour);
  }
  for (int decade = 0; decade <= decades; ++decade) {
    const double height = static_cast<double>(decade) / decades;
    canvas::draw_line(image, place(0, height), place(plot.width - 1, height), 1, rule_colour);
    label(image, fmt::format("{:g}", std::pow(10, lowest_power + decade)), place(-gap, height), 1, loss_colour);
  }
}

}  // namespace

LossChart::LossChart(int64_t iterations, std::string score_name)
    : iterations_(iterations), score_name_(std::move(score_name)), columns_(plot.width) {}

LossChart::Column& LossChart::column_of(int64_t iteration) {
  latest_ = iteration;
  return columns_[std::min(iteration, iterations_) * (plot.width - 1) / iterations_];
}

void LossChart::add_loss(int64_t iteration, double loss) {
  constexpr double least = 1e-9;  // a logarithm needs one
  Column& column = column_of(iteration);
  column.loss_sum += std::max(loss, least);
  ++column.losses;
}

void LossChart::add_score(int64_t iteration, double score) { column_of(iteration).score = score; }

Image LossChart::draw() const {
  std::vector<double> losses;
  std::vector<double> scores;
  for (const Column& column : columns_) {
    if (column.losses > 0) losses.push_back(column.loss_sum / column.losses);
    if (column.score >= 0) scores.push_back(column.score);
  }
  if (losses.empty()) losses.push_back(1);
  const auto lowest = static_cast<int>(std::floor(std::log10(std::ranges::min(losses))));
  const int decades = std::max(1, static_cast<int>(std::ceil(std::log10(std::ranges::max(losses)))) - lowest);

  Image image = {picture, std::vector<uint8_t>(values_in(picture), to_byte(full_intensity))};
  draw_axes(image, iterations_, lowest, decades, !scores.empty());
  Pen loss_pen(image, loss_colour, 2);
  Pen score_pen(image, score_colour, 6);
  for (int64_t index = 0; index < plot.width; ++index) {
    const auto& [loss_sum, count, score] = columns_[index];
    if (count > 0) loss_pen.move_to(place(index, (std::log10(loss_sum / count) - lowest) / decades));
    if (score >= 0) score_pen.move_to(place(index, score));
  }

  constexpr double above = 1.06;
  label(image, fmt::format("loss {:.4g} at iteration {}", losses.back(), with_thousands(latest_)), place(0, above), 0,
        loss_colour);
  if (!scores.empty()) {
    label(image,
          fmt::format("{} {:.1f}%, best {:.1f}%", score_name_, 100 * scores.back(), 100 * std::ranges::max(scores)),
          place(plot.width, above), 1, score_colour);
  }
  return image;
}

}  // namespace snugnet
