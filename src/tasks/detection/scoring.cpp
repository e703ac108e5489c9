#include "tasks/detection/scoring.hpp"

#include "tasks/detection/average_precision.hpp"
#include "tasks/detection/box_errors.hpp"
#include "tasks/detection/coco_score.hpp"
#include "tasks/detection/detector.hpp"

namespace snugnet {
namespace {

ClassResult result_of_class(const std::string& name, const ClassScore& score, double coco_score, float threshold) {
  const auto best = score.curve.best().value_or(PrecisionCurve::OperatingPoint{threshold});
  ClassResult result = score.counts.as_result(name);
  result.average_precision = score.average_precision;
  result.best_threshold = best.threshold;
  result.best_f1 = best.f1;
  result.average_precision_50_95 = coco_score;
  return result;
}

void add_curves(ErrorAnalysis& analysis, const DetectionScore& scores) {
  const auto narrowed = [](const std::vector<double>& values) {
    return std::vector<float>(values.begin(), values.end());
  };
  for (const ClassScore& own : scores.classes) {
    analysis.precision_curves.push_back(narrowed(own.curve.precisions(101)));
    analysis.f1_curves.push_back(narrowed(own.curve.f1_scores()));
  }
}

}  // namespace

EvalResult score_detector(Inference& inference, const Model& model, const DetectionSet& set,
                          std::span<const std::string> names, const Scoring& scoring) {
  DetectionScorer darknet(model.network.classes(), scoring.iou_threshold);
  CocoScorer coco(model.network.classes());
  BoxErrors errors(scoring.threshold, scoring.iou_threshold);
  detect(inference, model, set, {least_scored_confidence}, [&](int64_t index, const Findings<Detection>& found) {
    const std::vector<Annotation> ground_truth = set.annotations(index);
    darknet.add_image(found.items, ground_truth);
    coco.add_image(found.items, ground_truth);
    if (scoring.analyses) errors.add_image(index, found.items, ground_truth);
  });

  const CocoScore coco_scores = coco.score();
  const DetectionScore scores = darknet.score(scoring.threshold, scoring.recall_points);
  EvalResult result = {.map50 = scores.mean_average_precision,
                       .images = set.size(),
                       .iou_threshold = scoring.iou_threshold,
                       .detections = scores.detections,
                       .average_iou = scores.average_iou,
                       .map50_95 = coco_scores.mean,
                       .threshold = scoring.threshold,
                       .ranks_by_map50_95 = model.recipe.ranks_by_map50_95};
  for (size_t index = 0; index < scores.classes.size(); ++index) {
    result.classes.push_back(
        result_of_class(names[index], scores.classes[index], coco_scores.classes[index], scoring.threshold));
    if (result.classes.back().truths == 0) result.classes_left_out.push_back(names[index]);
  }
  if (scoring.counts_absent_classes && !result.classes_left_out.empty()) {
    result.map50 *=
        1 - static_cast<double>(result.classes_left_out.size()) / static_cast<double>(result.classes.size());
    result.classes_left_out.clear();
  }
  if (scoring.analyses) add_curves(result.analysis.emplace(errors.analysis(set, names)), scores);
  return result;
}

}  // namespace snugnet
