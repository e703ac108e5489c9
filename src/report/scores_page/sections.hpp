#pragma once

// The parts of the page. Each is empty where it has nothing to show, and none grows without bound with the classes.

#include "report/score_table.hpp"
#include "report/scores_page/page.hpp"

namespace snugnet::scores_page {

std::string run_section(const RunCurves& run, std::optional<int64_t> iteration);
std::string curves_section(const EvalResult& result, const ErrorAnalysis& analysis, const ScoreTable& table);
std::string table_section(const ScoreTable& table);
std::string confusion_section(const EvalResult& result, const ErrorAnalysis& analysis);
std::string worst_section(const ErrorAnalysis& analysis);

}  // namespace snugnet::scores_page
