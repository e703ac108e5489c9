#include "train/loss_chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "base/plot.hpp"
#include "base/text.hpp"
#include "image/font.hpp"

namespace snugnet {
namespace {

constexpr Shape picture = {3, 640, 1000};
constexpr int64_t last_column = 800;
constexpr int64_t lettering = 17;
constexpr Plot::Sheet chart_sheet = {picture.width, picture.height, lettering};
constexpr Rgb loss_colour = {30, 90, 200};
constexpr Rgb score_colour = {205, 60, 40};
constexpr Rgb rule_colour = {225, 225, 225};

Point on_canvas(Plot::Point pixel) { return {static_cast<float>(pixel.x), static_cast<float>(pixel.y)}; }

void draw_axes(Image& image, const Plot& plot) {
  // Through the centres of pixels, a thin line is sharp.
  const auto centred = [](Plot::Point pixel) {
    return on_canvas({std::floor(pixel.x) + 0.5, std::floor(pixel.y) + 0.5});
  };
  for (const Plot::Side side : {Plot::Side::bottom, Plot::Side::left}) {
    for (const auto& [from, to] : plot.grid(side)) canvas::draw_line(image, centred(from), centred(to), 1, rule_colour);
  }
  canvas::Font font(lettering);
  for (const auto& [text, pixel, anchor, side] : plot.labels()) {
    const float width = font.width(text);
    const float overhang = anchor == Plot::Anchor::start ? 0 : anchor == Plot::Anchor::end ? width : width / 2;
    const Rgb colour = side == Plot::Side::left    ? loss_colour
                       : side == Plot::Side::right ? score_colour
                                                   : canvas::black;
    font.draw(image, text, on_canvas({pixel.x - overhang, pixel.y}), colour);
  }
}

/// Joins each point to the one before, and puts a dot of `mark` pixels on it.
void draw_series(Image& image, const Plot& plot, Plot::Side side, std::span<const Plot::Point> series,
                 const Rgb& colour, float mark) {
  std::optional<Point> last;
  for (const Plot::Point values : series) {
    const Point point = on_canvas(plot.place(values, side));
    canvas::draw_line(image, last.value_or(point), point, 2, colour);
    if (mark > 0) canvas::draw_dot(image, point, mark, colour);
    last = point;
  }
}

}  // namespace

LossChart::LossChart(int64_t iterations, std::string score_name)
    : iterations_(iterations), score_name_(std::move(score_name)), columns_(last_column + 1) {}

LossChart::Column& LossChart::column_of(int64_t iteration) {
  latest_ = iteration;
  return columns_[std::min(iteration, iterations_) * last_column / iterations_];
}

void LossChart::add_loss(int64_t iteration, double loss) {
  constexpr double least = 1e-9;  // a logarithm needs one
  Column& column = column_of(iteration);
  column.loss_sum += std::max(loss, least);
  ++column.losses;
}

void LossChart::add_score(int64_t iteration, double score) { column_of(iteration).score = score; }

Image LossChart::draw() const {
  std::vector<Plot::Point> losses;
  std::vector<Plot::Point> scores;
  for (int64_t index = 0; index <= last_column; ++index) {
    const auto& [loss_sum, count, score] = columns_[index];
    const double iteration = static_cast<double>(index * iterations_) / last_column;
    if (count > 0) losses.push_back({iteration, loss_sum / count});
    if (score >= 0) scores.push_back({iteration, 100 * score});
  }

  Plot::Axis loss_axis = {.title = "loss", .logarithmic = true, .least = 1};
  if (!losses.empty()) {
    loss_axis.title = fmt::format("loss {:.4g} at iteration {}", losses.back().y, with_thousands(latest_));
    loss_axis.least = std::ranges::min(losses, {}, &Plot::Point::y).y;
    loss_axis.most = std::ranges::max(losses, {}, &Plot::Point::y).y;
  }
  std::optional<Plot::Axis> score_axis;
  if (!scores.empty()) {
    const double best = std::ranges::max(scores, {}, &Plot::Point::y).y;
    score_axis = Plot::Axis{
        .title = fmt::format("{} {:.1f}%, best {:.1f}%", score_name_, scores.back().y, best), .most = 100, .unit = "%"};
  }
  const Plot plot(chart_sheet, {.title = "iteration", .most = static_cast<double>(iterations_), .whole = true},
                  loss_axis, score_axis);

  Image image = {picture, std::vector<uint8_t>(values_in(picture), to_byte(full_intensity))};
  draw_axes(image, plot);
  draw_series(image, plot, Plot::Side::left, losses, loss_colour, 0);
  draw_series(image, plot, Plot::Side::right, scores, score_colour, 7);
  return image;
}

}  // namespace snugnet
