#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/eval_results.hpp"
#include "base/plot.hpp"

namespace snugnet {

/// A run's metrics over its iterations, in no more points than a chart can show.
struct RunCurves {
  std::vector<Plot::Point> loss, learning_rate, score;
  std::string score_name;
  std::optional<Plot::Point> best;  // of all the scores
  int64_t iterations = 0;           // the last one
};

struct ScoresPage {
  std::string weights, model, data;  // as the user named them; the model may be empty
  std::optional<int64_t> iteration;  // of the weights
  RunCurves run;                     // may be empty
  std::optional<EvalResult> scores;  // with their analysis; absent if the run did not validate
};

/// One page that loads nothing and runs no script. Its bytes follow from its contents alone: it has no date.
std::string as_html(const ScoresPage& page);

}  // namespace snugnet
