// The results of train and eval, as text and as JSON.

#include <fmt/ranges.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "report/json.hpp"
#include "report/json_values.hpp"
#include "report/score_table.hpp"
#include "report/text.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

using words::percent;
using words::speed;

/// "mAP@0.5" and its figure, or what stands for them.
std::pair<std::string, std::string> headline(const EvalResult& result) {
  if (const auto& pose = result.pose) {
    return {"PCK@0.1", fmt::format("{}; mean error {:.2f} pixels, where the mean pose has {:.2f}", percent(pose->pck),
                                   pose->mean_error, pose->mean_pose_error)};
  }
  const auto& scores = result.classifier;
  if (!scores) return {words::map_name(result.iou_threshold), percent(result.map50)};
  const auto fine_percent = [](double fraction) { return fmt::format("{:.2f} %", 100 * fraction); };
  std::string figures = fine_percent(scores->top1);
  if (scores->top1_voted) figures += fmt::format(", by vote {}", fine_percent(*scores->top1_voted));
  if (scores->k > 1) figures += fmt::format("; top {}: {}", scores->k, fine_percent(scores->top_k));
  return {"Top 1", figures};
}

/// What follows the headline where another figure picks the best weights.
std::string deciding_figure(const EvalResult& result) {
  return result.ranks_by_map50_95 ? fmt::format("; mAP@0.5:0.95: {}", percent(result.map50_95)) : "";
}

std::string coco_line(const EvalResult& result) {
  return result.of_detector() ? fmt::format("mAP@0.5:0.95: {}\n", percent(result.map50_95)) : "";
}

/// Names come last, so that none, of whatever length or script, moves a column.
std::string table_as_text(const ScoreTable& table) {
  std::vector<size_t> widths(table.headings.size());
  for (size_t column = 0; column < widths.size(); ++column) {
    widths[column] = table.headings[column].size();
    for (const ScoreTable::Row& row : table.rows) widths[column] = std::max(widths[column], row.cells[column].size());
  }
  const auto line = [&](const auto& cells, std::string_view name) {
    std::string text;
    for (size_t column = 0; column < widths.size(); ++column)
      text += fmt::format("{:>{}}  ", cells[column], widths[column]);
    return fmt::format("{}{}\n", text, name);
  };
  std::string text = line(table.headings, table.subject);
  for (const ScoreTable::Row& row : table.rows) text += line(row.cells, row.name);
  return text + table.note + "\n";
}

Json class_as_json(size_t class_id, const ClassResult& own, bool of_detector) {
  Json json = {{"class_id", class_id}, {"name", own.name}};
  if (of_detector)
    json.update(
        {{"average_precision", own.average_precision}, {"average_precision_50_95", own.average_precision_50_95}});
  json.update({{"truths", own.truths},
               {"true_positives", own.true_positives},
               {"false_positives", own.false_positives},
               {"precision", own.precision},
               {"recall", own.recall},
               {"f1", own.f1}});
  // The threshold keeps every digit that it needs, and gains none by being widened.
  if (of_detector)
    json.update(
        {{"best_threshold", or_null(parse_real(fmt::format("{}", own.best_threshold)))}, {"best_f1", own.best_f1}});
  return json;
}

Json headline_of(const EvalResult& result) {
  if (const auto& pose = result.pose) {
    return {{"pck", pose->pck}, {"mean_error", pose->mean_error}, {"mean_pose_error", pose->mean_pose_error}};
  }
  const auto& scores = result.classifier;
  if (!scores) {
    return {{"metric", words::map_name(result.iou_threshold)},
            {"map50", result.map50},
            {"map50_95", result.map50_95},
            {"iou_threshold", rounded(result.iou_threshold)},
            {"classes_left_out", result.classes_left_out}};
  }
  Json json = {{"top1", scores->top1}, {"k", scores->k}, {"top_k", scores->top_k}};
  if (scores->top1_voted) json["top1_voted"] = *scores->top1_voted;
  return json;
}

}  // namespace

std::string as_text(const TrainResult& result) {
  std::string text = fmt::format(
      "Trained to iteration {} at {} in {}, with seed {}. The loss went from {:.4g} to {:.4g}.\n", result.iterations,
      speed(result.images_per_second), format_bytes(result.device_bytes), result.seed, result.first_loss, result.loss);
  if (result.images_per_second == 0) text = fmt::format("Already trained to iteration {}.\n", result.iterations);
  if (result.skipped_updates > 0)
    text += fmt::format("Updates skipped for an fp16 overflow: {}\n", result.skipped_updates);
  if (result.validation) {
    const auto [name, figures] = headline(*result.validation);
    text += coco_line(*result.validation) + fmt::format("{}: {}\n", name, figures);
  }
  if (result.stopped) {
    text +=
        result.weights.string().ends_with("_last.weights")
            ? "Stopped before the end. --resume goes on from here.\n"
            : "Stopped before the end. --resume goes on with the earlier run; this file as WEIGHTS, with this one.\n";
  }
  if (result.report) text += fmt::format("Report: {}\n", result.report->string());
  text += fmt::format("Weights: {}\n", result.weights.string());
  if (!result.best) return text;
  const auto [name, figures] = headline(result.best->validation);
  return text + fmt::format("Best: {}, with {}: {}{}\n", result.best->weights.string(), name, figures,
                            deciding_figure(result.best->validation));
}

std::string as_text(const EvalResult& result) {
  std::string text = table_as_text(score_table(result));
  if (!result.classes_left_out.empty())
    text +=
        fmt::format("Left out of the mean, as they have no box here: {}\n", fmt::join(result.classes_left_out, ", "));
  text += coco_line(result);
  const auto [name, figures] = headline(result);
  return text + fmt::format("{}: {} on {} images\n", name, figures, with_thousands(result.images));
}

std::string validation_line(int64_t iteration, const EvalResult& result) {
  const auto [name, figures] = headline(result);
  return fmt::format("{} at iteration {}: {}{}", name, iteration, figures, deciding_figure(result));
}

std::string as_json(const TrainResult& result) {
  Json json = {{"device", result.device},
               {"precision", result.precision},
               {"seed", result.seed},
               {"iterations", result.iterations},
               {"skipped_updates", result.skipped_updates},
               {"first_loss", result.first_loss},
               {"loss", result.loss},
               {"images_per_second", result.images_per_second},
               {"allocated_bytes", result.allocated_bytes},
               {"device_bytes", result.device_bytes},
               {"weights", result.weights.string()},
               {"stopped", result.stopped},
               {"ranks", result.ranks}};
  if (result.validation) json.update(headline_of(*result.validation));
  if (result.best) {
    json["best"] = headline_of(result.best->validation);
    json["best"]["weights"] = result.best->weights.string();
  }
  if (result.earlier_run) json["earlier_run"] = result.earlier_run->string();
  if (result.report) json["report"] = result.report->string();
  return print(json);
}

std::string as_json(const EvalResult& result) {
  Json json = headline_of(result);
  json["images"] = result.images;
  for (size_t index = 0; index < result.classes.size(); ++index)
    json["classes"].push_back(class_as_json(index, result.classes[index], result.of_detector()));
  return print(json);
}

}  // namespace snugnet
