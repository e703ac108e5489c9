#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/eval_results.hpp"

namespace snugnet {

/// The figures of each class or joint, as the text and the page both show them.
struct ScoreTable {
  struct Row {
    std::string_view name;
    std::vector<std::string> cells;  // "-" for a figure that has no meaning there
    bool is_scored = false;          // whether the set has any of it
    double score = 0;                // the first cell's fraction
  };

  std::string_view subject;  // "class" or "joint"
  std::vector<std::string_view> headings;
  std::vector<Row> rows;
  std::string note;  // a sentence on what was counted
};

/// The result must outlive the table.
ScoreTable score_table(const EvalResult& result);

}  // namespace snugnet
