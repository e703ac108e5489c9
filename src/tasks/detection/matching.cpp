#include "tasks/detection/matching.hpp"

#include <cmath>
#include <optional>
#include <tuple>

namespace snugnet {
namespace {

struct Choice {
  std::optional<size_t> object;
  float iou = 0;
  bool in_crowd = false;
};

Choice choice_of(const Detection& detection, std::span<const Annotation> ground_truth, float least_iou) {
  Choice choice = {.iou = least_iou};
  for (size_t index = 0; index < ground_truth.size(); ++index) {
    const Annotation& object = ground_truth[index];
    if (object.class_id != detection.class_id) continue;
    const float overlap = overlap_with(detection.box, object);
    if (object.kind == Annotation::Kind::crowd) {
      choice.in_crowd |= overlap > least_iou;
    } else if (overlap > choice.iou) {
      choice.object = index;
      choice.iou = overlap;
    }
  }
  return choice;
}

}  // namespace

float overlap_with(const Box& detection, const Annotation& object) {
  if (object.kind != Annotation::Kind::crowd) return iou(detection, object.box);
  const float shared = intersection_area(detection, object.box);
  return shared > 0 ? shared / detection.area() : 0;
}

std::vector<Match> match_detections(std::span<const Detection> detections, std::span<const Annotation> ground_truth,
                                    float least_iou) {
  struct Claim {
    size_t detection;
    float confidence, iou;
  };
  std::vector<Match> matches(detections.size());
  std::vector<std::optional<Claim>> claims(ground_truth.size());
  for (size_t index = 0; index < detections.size(); ++index) {
    const float confidence = detections[index].confidence;
    const auto [object, overlap, in_crowd] = choice_of(detections[index], ground_truth, least_iou);
    const bool is_void = std::isnan(confidence) || (object && ground_truth[*object].kind != Annotation::Kind::plain);
    if (is_void || in_crowd) matches[index].outcome = Match::Outcome::ignored;
    if (is_void || !object) continue;
    std::optional<Claim>& claim = claims[*object];
    if (!claim || std::tie(confidence, overlap) > std::tie(claim->confidence, claim->iou))
      claim = {index, confidence, overlap};
  }
  for (size_t object = 0; object < claims.size(); ++object) {
    if (const auto& claim = claims[object])
      matches[claim->detection] = {Match::Outcome::true_positive, object, claim->iou};
  }
  return matches;
}

}  // namespace snugnet
