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
/// run.
class History {
 public:
  /// The part of an earlier run's history that still holds.
  struct Past {
    int64_t iterations = 0;
    bool moves_aside = false;  // the file will be empty by the time of open()
  };

  /// Reads that from the metrics file. It writes nothing until open().
  History(Path metrics, std::vector<Path> charts, const Model& model, const Past& past, const Warn& warn);

  /// The past's last iteration, with its losses only, if the file had it.
  const std::optional<Progress>& inherited() const { return inherited_; }

  /// Whether the validation at the past's last iteration was the best until then. Nothing if the file has none.
  std::optional<bool> ended_on_best() const { return ended_on_best_; }

  void add(const Progress& progress);
  void add(int64_t iteration, const EvalResult& validation);

  /// Cuts off the rest of the file, and adds the lines so far.
  void open();
  void flush_metrics();
  /// Unless it is the `last` time, does nothing if it drew a moment ago.
  void draw_charts(bool last);

 private:
  /// False if the line is not one to keep.
  bool inherit(const std::string& line, const Past& past);

  Path metrics_path_;
  std::vector<Path> chart_paths_;
  const Warn& warn_;
  std::string score_key_;
  LossChart chart_;
  std::optional<Progress> inherited_;
  double best_inherited_ = 0;
  std::optional<bool> ended_on_best_;
  size_t kept_bytes_ = 0;
  std::string unwritten_;
  bool opened_ = false;
  std::ofstream metrics_;
  Stopwatch since_flushed_, since_drawn_;
};

}  // namespace snugnet
