#include "train/run_curves.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

namespace snugnet {
namespace {

/// A series of unknown length in a few hundred points, each the mean of a stretch of it.
class Thinned {
 public:
  void add(double iteration, double value) {
    if (sums_.size() == most_points && sums_.back().count == stretch_) halve();
    if (sums_.empty() || sums_.back().count == stretch_) sums_.emplace_back();
    sums_.back() = sums_.back() + Sum{iteration, value, 1};
  }

  std::vector<Plot::Point> points() const {
    std::vector<Plot::Point> means;
    means.reserve(sums_.size());
    for (const auto& [x, y, count] : sums_) means.push_back({x / count, y / count});
    return means;
  }

 private:
  static constexpr size_t most_points = 600;

  struct Sum {
    double x = 0, y = 0, count = 0;

    Sum operator+(const Sum& other) const { return {x + other.x, y + other.y, count + other.count}; }
  };

  void halve() {
    for (size_t index = 0; index < most_points / 2; ++index) sums_[index] = sums_[2 * index] + sums_[2 * index + 1];
    sums_.resize(most_points / 2);
    stretch_ *= 2;
  }

  std::vector<Sum> sums_;
  double stretch_ = 1;
};

}  // namespace

RunCurves read_run_curves(const Path& metrics, const tasks::Traits& task) {
  constexpr double least_loss = 1e-9;  // a logarithm needs one
  RunCurves run = {.score_name = std::string(task.score_name)};
  Thinned losses;
  Thinned rates;
  Thinned scores;
  std::ifstream file;
  if (std::error_code absent; is_regular_file(metrics, absent)) file.open(metrics, std::ios::binary);
  for (std::string line; std::getline(file, line);) {
    const auto record = nlohmann::json::parse(line, nullptr, false);
    const auto number = [&](std::string_view key) -> std::optional<double> {
      constexpr double largest = 1e18;  // what is larger is no count, and would overflow one
      const auto found = record.find(key);
      if (found == record.end() || !found->is_number()) return std::nullopt;
      return std::clamp(found->get<double>(), 0.0, largest);
    };
    const std::optional<double> iteration = number("iteration");
    if (!iteration) continue;
    run.iterations = std::max(run.iterations, static_cast<int64_t>(*iteration));
    if (const auto loss = number("average_loss")) losses.add(*iteration, std::max(*loss, least_loss));
    if (const auto rate = number("learning_rate")) rates.add(*iteration, *rate);
    if (const auto score = number(task.score_key)) {
      scores.add(*iteration, *score);
      if (!run.best || *score >= run.best->y) run.best = {*iteration, *score};
    }
  }
  run.loss = losses.points();
  run.learning_rate = rates.points();
  run.score = scores.points();
  return run;
}

}  // namespace snugnet
