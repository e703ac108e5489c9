#include "train/history.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"
#include "tasks/task.hpp"

namespace snugnet {
namespace {

/// Without the digits that widening a float would make up.
double to_seven_digits(double value) { return parse_real(fmt::format("{:.7g}", value)).value_or(value); }

}  // namespace

History::History(Path metrics, std::vector<Path> charts, const Model& model, const Past& past, const Warn& warn)
    : metrics_path_(std::move(metrics)),
      chart_paths_(std::move(charts)),
      warn_(warn),
      score_key_(tasks::task_of(model.network).traits.score_key),
      chart_(model.recipe.schedule.iterations, std::string(tasks::task_of(model.network).traits.score_name)) {
  std::ifstream earlier;
  if (past.iterations > 0 && is_regular_file(metrics_path_)) earlier.open(metrics_path_, std::ios::binary);
  // A line that ends the file without a line feed was cut short.
  for (std::string line; std::getline(earlier, line) && !earlier.eof() && inherit(line, past);) {
    if (past.moves_aside) {
      unwritten_ += line + '\n';
    } else {
      kept_bytes_ += line.size() + 1;
    }
  }
}

void History::open() {
  opened_ = true;
  std::error_code failure;
  resize_file(metrics_path_, kept_bytes_, failure);
  metrics_.open(metrics_path_, std::ios::app);
  if (!metrics_) warn_(located({metrics_path_.string()}, "cannot write the file; going on without it"));
  flush_metrics();
}

bool History::inherit(const std::string& line, const Past& past) {
  const auto record = nlohmann::json::parse(line, nullptr, false);
  const auto number = [&](const char* key) {
    const auto found = record.find(key);
    return found != record.end() && found->is_number() ? std::optional(found->get<double>()) : std::nullopt;
  };
  const double when = number("iteration").value_or(0);
  if (when < 1 || when > static_cast<double>(past.iterations)) return false;
  const auto iteration = static_cast<int64_t>(when);
  if (const auto loss = number("loss")) {
    const double average_loss = number("average_loss").value_or(*loss);
    chart_.add_loss(iteration, average_loss);
    if (iteration == past.iterations)
      inherited_ = {.iteration = iteration, .loss = *loss, .average_loss = average_loss};
  } else if (const auto score = number(score_key_.c_str())) {
    const double fitness = number("map50_95").value_or(*score);
    if (iteration == past.iterations) ended_on_best_ = fitness >= best_inherited_;
    best_inherited_ = std::max(best_inherited_, fitness);
    chart_.add_score(iteration, *score);
  }
  return true;
}

void History::add(const Progress& progress) {
  constexpr double most_seconds_unflushed = 2;
  chart_.add_loss(progress.iteration, progress.average_loss);
  const nlohmann::ordered_json record = {{"iteration", progress.iteration},
                                         {"loss", progress.loss},
                                         {"average_loss", progress.average_loss},
                                         {"learning_rate", to_seven_digits(progress.learning_rate)},
                                         {"seconds", std::round(progress.seconds * 1e6) / 1e6},
                                         {"device_bytes", progress.device_bytes},
                                         {"host_bytes", progress.host_bytes}};
  unwritten_ += record.dump() + '\n';
  if (since_flushed_.seconds() > most_seconds_unflushed) flush_metrics();
}

void History::add(int64_t iteration, const EvalResult& validation) {
  chart_.add_score(iteration, validation.score());
  nlohmann::ordered_json record = {{"iteration", iteration}, {score_key_, validation.score()}};
  if (validation.ranks_by_map50_95) record["map50_95"] = validation.map50_95;
  if (validation.iou_threshold != 0.5F) record["iou_threshold"] = to_seven_digits(validation.iou_threshold);
  unwritten_ += record.dump() + '\n';
  flush_metrics();
}

void History::flush_metrics() {
  since_flushed_ = {};
  if (!opened_) return;
  const std::string lines = std::exchange(unwritten_, "");
  if (!metrics_.is_open() || metrics_ << lines << std::flush) return;
  warn_(located({metrics_path_.string()}, "cannot write any more of the file; going on without it"));
  metrics_.close();
}

void History::draw_charts(bool last) {
  constexpr double least_seconds_between = 5;
  if (!opened_ || chart_paths_.empty() || (!last && since_drawn_.seconds() < least_seconds_between)) return;
  since_drawn_ = {};
  const Image picture = chart_.draw();
  try {
    for (const Path& file : chart_paths_) write_image(file, picture);
  } catch (const Error& error) {
    warn_(fmt::format("going on without a chart: {}", error.what()));
    chart_paths_.clear();
  }
}

}  // namespace snugnet
