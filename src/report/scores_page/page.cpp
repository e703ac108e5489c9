#include "report/scores_page/page.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "report/markup.hpp"
#include "report/scores_page/sections.hpp"
#include "report/words.hpp"
#include "scores_css.hpp"

namespace snugnet {
namespace {

std::string term(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format("<div><dt>{}<dd>{}</div>\n", markup::escape(name), markup::escape(value));
}

std::string what_was_scored(const ScoresPage& page) {
  return fmt::format("<dl class='facts'>\n{}{}{}{}</dl>\n", term("Model", page.model), term("Data", page.data),
                     term("Iteration", page.iteration ? with_thousands(*page.iteration) : ""),
                     term("Images scored", page.scores ? with_thousands(page.scores->images) : ""));
}

std::string main_figures(const EvalResult& result) {
  using words::percent;
  if (const auto& pose = result.pose) {
    return term("PCK@0.1", percent(pose->pck)) + term("Mean error", fmt::format("{:.2f} px", pose->mean_error)) +
           term("Error of the mean pose", fmt::format("{:.2f} px", pose->mean_pose_error));
  }
  ClassResult all;
  for (const ClassResult& own : result.classes) {
    all.truths += own.truths;
    all.true_positives += own.true_positives;
    all.false_positives += own.false_positives;
  }
  if (const auto& scores = result.classifier) {
    return term("Top 1", percent(scores->top1)) +
           term("Top 1 by vote", scores->top1_voted ? percent(*scores->top1_voted) : "") +
           term(fmt::format("Top {}", scores->k), scores->k > 1 ? percent(scores->top_k) : "") +
           term("Wrong images", with_thousands(all.false_positives));
  }
  const auto found_of = [&](int64_t whole) {
    return whole > 0 ? percent(static_cast<double>(all.true_positives) / static_cast<double>(whole)) : "-";
  };
  return term(words::map_name(result.iou_threshold), percent(result.map50)) +
         term("mAP@0.5:0.95", percent(result.map50_95)) +
         term(fmt::format("Precision at {:g}", result.threshold), found_of(all.true_positives + all.false_positives)) +
         term(fmt::format("Recall at {:g}", result.threshold), found_of(all.truths));
}

std::string score_sections(const EvalResult& result) {
  const ScoreTable table = score_table(result);
  const ErrorAnalysis& analysis = result.analysis.value();
  return scores_page::table_section(table) + scores_page::curves_section(result, analysis, table) +
         scores_page::confusion_section(result, analysis) + scores_page::worst_section(analysis);
}

}  // namespace

std::string as_html(const ScoresPage& page) {
  const std::string top = page.scores ? fmt::format("<dl class='figures'>\n{}</dl>\n", main_figures(*page.scores))
                                      : markup::paragraph("The run did not validate, so there are no scores.");
  return markup::page(
      "Scores of " + page.weights,
      fmt::format("<h1>{}</h1>\n{}{}{}{}", markup::escape(page.weights), what_was_scored(page), top,
                  scores_page::run_section(page.run, page.iteration), page.scores ? score_sections(*page.scores) : ""),
      scores_css);
}

}  // namespace snugnet
