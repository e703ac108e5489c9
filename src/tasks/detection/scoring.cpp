#include "tasks/detection/scoring.hpp"

#include "tasks/detection/average_precision.hpp"
#include "tasks/detection/coco_score.hpp"
#include "tasks/detection/detector.hpp"

namespace snugnet {
namespace {

DetectionScore score_boxes(Inference& inference, const Model& model, const DetectionSet& set, float least_iou,
                           float threshold, int64_t recall_points) {
  constexpr float least_confidence = 0.005F;  // Darknet's
  DetectionScorer scorer(model.network.classes(), least_iou);
  CocoScorer coco(model.network.classes());
  detect(inference, model, set, {least_confidence}, [&](int64_t index, const Findings<Detection>& found) {
    const std::vector<TargetBox> ground_truth = set.targets(index);
    scorer.add_image(found.items, ground_truth);
    coco.add_image(found.items, ground_truth);
  });
  DetectionScore score = scorer.score(threshold, recall_points);
  score.coco_mean = coco.mean_average_precision();
  return score;
}

}  // namespace

EvalResult score_detector(Inference& inference, const Model& model, const DetectionSet& set,
                          std::span<const std::string> names, const Scoring& scoring) {
  const DetectionScore scores =
      score_boxes(inference, model, set, scoring.iou_threshold, scoring.threshold, scoring.recall_points);
  EvalResult result = {.map50 = scores.mean_average_precision,
                       .images = set.size(),
                       .iou_threshold = scoring.iou_threshold,
                       .detections = scores.detections,
                       .average_iou = scores.average_iou,
                       .map50_95 = scores.coco_mean};
  for (const ClassScore& own : scores.classes) {
    result.classes.push_back({names[result.classes.size()], own.average_precision, own.ground_truths,
                              own.true_positives, own.false_positives});
    if (own.ground_truths == 0) result.classes_left_out.push_back(result.classes.back().name);
  }
  if (scoring.counts_absent_classes && !result.classes_left_out.empty()) {
    result.map50 *=
        1 - static_cast<double>(result.classes_left_out.size()) / static_cast<double>(result.classes.size());
    result.classes_left_out.clear();
  }
  return result;
}

}  // namespace snugnet
