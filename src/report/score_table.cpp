#include "report/score_table.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

std::string percent_if(bool has_meaning, double fraction) { return has_meaning ? words::percent(fraction) : "-"; }

std::string precision_cell(const ClassResult& own) {
  return percent_if(own.true_positives + own.false_positives > 0, own.precision);
}

ScoreTable detector_table(const EvalResult& result) {
  ScoreTable table = {
      .subject = "class",
      .headings = {"AP", "AP50-95", "objects", "found", "false", "precision", "recall", "F1", "best F1", "at"},
      .note =
          fmt::format("Found, false, precision, recall and F1 are at a threshold of {:g}; the best F1 is at its own.",
                      result.threshold)};
  for (const ClassResult& own : result.classes) {
    const bool present = own.truths > 0;
    table.rows.push_back(
        {own.name,
         {percent_if(present, own.average_precision), percent_if(present, own.average_precision_50_95),
          with_thousands(own.truths), with_thousands(own.true_positives), with_thousands(own.false_positives),
          precision_cell(own), percent_if(present, own.recall), percent_if(present, own.f1),
          percent_if(present, own.best_f1), own.best_f1 > 0 ? fmt::format("{}", own.best_threshold) : "-"},
         present,
         own.average_precision});
  }
  return table;
}

ScoreTable classifier_table(const EvalResult& result) {
  ScoreTable table = {.subject = "class",
                      .headings = {"F1", "precision", "recall", "images", "found", "false"},
                      .note = "Each image counts by its first guess."};
  for (const ClassResult& own : result.classes) {
    const bool present = own.truths > 0;
    table.rows.push_back(
        {own.name,
         {percent_if(present, own.f1), precision_cell(own), percent_if(present, own.recall), with_thousands(own.truths),
          with_thousands(own.true_positives), with_thousands(own.false_positives)},
         present,
         own.f1});
  }
  return table;
}

ScoreTable pose_table(const PoseResult& pose) {
  ScoreTable table = {.subject = "joint",
                      .headings = {"PCK@0.1", "mean error", "images"},
                      .note = "Errors are in pixels, over the images in which the joint is known."};
  for (const auto& [name, known, pck, mean_error] : pose.joints) {
    const bool present = known > 0;
    table.rows.push_back(
        {name,
         {percent_if(present, pck), present ? fmt::format("{:.2f}", mean_error) : "-", with_thousands(known)},
         present,
         pck});
  }
  return table;
}

}  // namespace

ScoreTable score_table(const EvalResult& result) {
  return result.pose ? pose_table(*result.pose) : result.classifier ? classifier_table(result) : detector_table(result);
}

}  // namespace snugnet
