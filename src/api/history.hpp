#pragma once

#include <fstream>

#include "api/results.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/stopwatch.hpp"
#include "graph/recipe.hpp"
#include "train/loss_chart.hpp"

namespace snugnet {

/// Keeps a run's losses and scores in its metrics file and its charts. One that cannot be written does not end the
/// run. Not public.
class History {
 public:
  /// Takes over what the metrics file says of the iterations that are done, and cuts off the rest.
  History(Path metrics, std::vector<Path> charts, const Model& model, int64_t iterations_done, const Warn& warn);

  /// The last iteration that was taken over, with its losses only.
  const std::optional<Progress>& inherited() const { return inherited_; }

  void add(const Progress& progress);
  void add(int64_t iteration, const EvalResult& validation);

  void flush_metrics();
  /// Unless it is the `last` time, does nothing if it drew a moment ago.
  void draw_charts(bool last);

 private:
  struct ScoreName {
    const char* key;
    const char* label;
  };

  static ScoreName score_name_of(Task task);
  /// False if the line is not one to keep.
  bool inherit(const std::string& line, int64_t iterations_done);

  Path metrics_path_;
  std::vector<Path> chart_paths_;
  const Warn& warn_;
  ScoreName score_name_;
  LossChart chart_;
  std::optional<Progress> inherited_;
  std::ofstream metrics_;
  Stopwatch since_flushed_, since_drawn_;
};

}  // namespace snugnet
