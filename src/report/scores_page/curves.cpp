// The charts of the page.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "report/chart.hpp"
#include "report/markup.hpp"
#include "report/scores_page/sections.hpp"
#include "report/words.hpp"

namespace snugnet::scores_page {
namespace {

using Points = std::vector<Plot::Point>;

// Of the page. Either is narrow enough to be read on a phone, without scrolling.
constexpr int half_width = 420;
constexpr int third_width = 330;

Chart small_chart(const Plot::Axis& across, const Plot::Axis& up, int width) {
  return {fmt::format("{} over {}", up.title, across.title), across, up, 80 + width / 2, width};
}

Plot::Axis percent_axis(std::string title) { return {.title = std::move(title), .most = 100, .unit = "%"}; }

std::string side_by_side(std::string_view html, std::string_view style) {
  return fmt::format("<div class='charts {}'>\n{}</div>\n", style, html);
}

/// A lone point makes no line.
void add_series(Chart& chart, const Points& points, std::string_view style) {
  chart.add_line(points, style);
  if (points.size() == 1) chart.add_dot(points.front(), style, fmt::format("{:g}", points.front().y));
}

/// One curve for each class or joint that the set has, all with the same steps.
class Family {
 public:
  static constexpr size_t most_coloured = 8;  // as in scores.css

  Family(const std::vector<std::vector<float>>& curves, const ScoreTable& table, double last_x) : last_x_(last_x) {
    for (size_t index = 0; index < curves.size(); ++index) {
      if (table.rows[index].is_scored) curves_.push_back(&curves[index]);
    }
  }

  bool empty() const { return curves_.empty(); }

  Points mean() const {
    return across(
        [](std::vector<float>& values) { return std::reduce(values.begin(), values.end(), 0.0) / values.size(); });
  }

  /// More than the eye can tell apart are shown by their spread.
  Chart chart(std::string x_title, std::string y_title) const {
    Chart drawn =
        small_chart({.title = std::move(x_title), .most = last_x_}, percent_axis(std::move(y_title)), half_width);
    if (curves_.size() > most_coloured) {
      drawn.add_area(quantile(0.1), quantile(0.9), "outer");
      drawn.add_area(quantile(0.25), quantile(0.75), "inner");
    } else {
      for (size_t index = 0; index < curves_.size(); ++index)
        drawn.add_line(across([&](std::vector<float>& values) { return values[index]; }), fmt::format("c{}", index));
    }
    if (curves_.size() > 1) drawn.add_line(mean(), "mean");
    return drawn;
  }

  std::string legend(const ScoreTable& table) const {
    std::vector<markup::Key> keys;
    if (curves_.size() > most_coloured) {
      keys = {{"inner", "the middle half"}, {"outer", "all but the best and the worst tenth"}};
    } else {
      for (const ScoreTable::Row& row : table.rows) {
        if (row.is_scored) keys.push_back({fmt::format("c{}", keys.size()), std::string(row.name)});
      }
    }
    if (curves_.size() > 1) keys.push_back({"mean", fmt::format("mean of {}", with_thousands(std::ssize(curves_)))});
    return markup::legend(keys);
  }

 private:
  Points quantile(double share) const {
    return across([share](std::vector<float>& values) {
      const auto place = values.begin() + std::llround(share * static_cast<double>(values.size() - 1));
      std::ranges::nth_element(values, place);
      return *place;
    });
  }

  /// At each step, `summary` makes one fraction of all the curves' values.
  template <class Summary>
  Points across(const Summary& summary) const {
    const size_t steps = curves_.front()->size();
    Points points(steps);
    std::vector<float> values(curves_.size());
    for (size_t step = 0; step < steps; ++step) {
      std::ranges::transform(curves_, values.begin(), [&](const auto* curve) { return (*curve)[step]; });
      points[step] = {last_x_ * static_cast<double>(step) / static_cast<double>(steps - 1), 100.0 * summary(values)};
    }
    return points;
  }

  std::vector<const std::vector<float>*> curves_;
  double last_x_;
};

/// The middle of the first stretch of highest points.
Plot::Point peak_of(const Points& points) {
  const auto first = std::ranges::max_element(points, {}, &Plot::Point::y);
  const auto end = std::find_if(first, points.end(), [&](Plot::Point point) { return point.y < first->y; });
  return first[(end - first) / 2];
}

std::string precision_and_f1(const EvalResult& result, const ErrorAnalysis& analysis, const ScoreTable& table) {
  const Family precisions(analysis.precision_curves, table, 1);
  if (precisions.empty()) return "";
  const Family f1s(analysis.f1_curves, table, 1);
  Chart f1_chart = f1s.chart("threshold", "F1");
  std::string text = fmt::format("A box is true if its IoU with an object is above {:g}.", result.iou_threshold);
  if (const Plot::Point peak = peak_of(f1s.mean()); peak.y > 0) {
    const std::string best = fmt::format("{:.2f}, with a mean F1 of {}", peak.x, words::percent(peak.y / 100));
    f1_chart.add_dot(peak, "mean", best);
    text += fmt::format(" The best single threshold for all classes is {}.", best);
  }
  return markup::section("Precision and recall", text) + precisions.legend(table) +
         side_by_side(precisions.chart("recall", "precision").svg() + f1_chart.svg(), "halves");
}

std::string pck_over_tolerance(const ErrorAnalysis& analysis, const ScoreTable& table) {
  const Family joints(analysis.pck_curves, table, ErrorAnalysis::widest_tolerance);
  if (joints.empty()) return "";
  return markup::section(
             "Joints within a tolerance",
             "The tolerance is a fraction of the pose's size: the longer side of the box round its joints.") +
         joints.legend(table) + side_by_side(joints.chart("tolerance", "PCK").svg(), "halves");
}

}  // namespace

std::string run_section(const RunCurves& run, std::optional<int64_t> iteration) {
  if (run.loss.empty()) return "";
  const auto chart_of = [&](const Plot::Axis& up, const Points& points, std::string_view style) {
    Chart chart = small_chart({.title = "iteration", .most = static_cast<double>(run.iterations), .whole = true}, up,
                              third_width);
    if (iteration && *iteration < run.iterations) chart.add_divider(static_cast<double>(*iteration), "", "");
    add_series(chart, points, style);
    return chart;
  };
  const auto [least, most] = std::ranges::minmax(run.loss, {}, &Plot::Point::y);
  std::string charts =
      chart_of({.title = "loss", .most = most.y, .logarithmic = true, .least = least.y}, run.loss, "c0").svg();
  std::string text = counted(run.iterations, "iteration", "iterations") + ".";
  if (run.best) {
    Points percents = run.score;
    for (Plot::Point& point : percents) point.y *= 100;
    Chart chart = chart_of(percent_axis(run.score_name), percents, "c1");
    const std::string best =
        fmt::format("{}, at iteration {}", words::percent(run.best->y), with_thousands(std::llround(run.best->x)));
    chart.add_dot({run.best->x, 100 * run.best->y}, "c1", best);
    charts += chart.svg();
    text += fmt::format(" The best {} was {}.", run.score_name, best);
  }
  if (!run.learning_rate.empty()) {
    const double highest = std::ranges::max(run.learning_rate, {}, &Plot::Point::y).y;
    charts += chart_of({.title = "learning rate", .most = 1.05 * highest}, run.learning_rate, "c2").svg();
  }
  if (iteration && *iteration < run.iterations) text += " The dashed line marks these weights.";
  return markup::section("The run", text) + side_by_side(charts, "thirds");
}

std::string curves_section(const EvalResult& result, const ErrorAnalysis& analysis, const ScoreTable& table) {
  return precision_and_f1(result, analysis, table) + pck_over_tolerance(analysis, table);
}

}  // namespace snugnet::scores_page
