#include "tasks/detection/box_errors.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "tasks/detection/drawing.hpp"
#include "tasks/detection/matching.hpp"

namespace snugnet {
namespace {

/// How the boxes of one fate are drawn. Objects are dashed, and only errors are labelled.
struct FateStyle {
  std::vector<Detection> BoxErrors::Fates::*boxes;
  const char* meaning;
  Rgb colour;
  canvas::Stroke stroke;
  bool labelled;
};

constexpr FateStyle fate_styles[] = {
    {&BoxErrors::Fates::missed, "missed object", {255, 200, 0}, canvas::Stroke::dashed, true},
    {&BoxErrors::Fates::missed, nullptr, {60, 45, 0}, canvas::Stroke::solid, false},  // under it, for light images
    {&BoxErrors::Fates::wrong, "false box", {225, 25, 60}, canvas::Stroke::solid, true},
    {&BoxErrors::Fates::right, "correct box", {0, 125, 225}, canvas::Stroke::solid, false},
    {&BoxErrors::Fates::found, "found object", {0, 205, 235}, canvas::Stroke::dashed, false},
    {&BoxErrors::Fates::unscored, "crowd or difficult object", {150, 150, 150}, canvas::Stroke::dashed, false},
};

/// "3 cat, 1 dog, 2 more".
std::string by_class(std::span<const Detection> boxes, std::span<const std::string> names) {
  constexpr size_t most_named = 3;
  std::map<int32_t, int64_t> counts;
  for (const Detection& box : boxes) ++counts[box.class_id];
  std::vector<std::pair<int32_t, int64_t>> commonest(counts.begin(), counts.end());
  std::ranges::stable_sort(commonest, std::greater(), [](const auto& entry) { return entry.second; });
  commonest.resize(std::min(commonest.size(), most_named));
  std::vector<std::string> parts;
  int64_t rest = std::ssize(boxes);
  for (const auto& [class_id, count] : commonest) {
    parts.push_back(fmt::format("{} {}", count, names[class_id]));
    rest -= count;
  }
  if (rest > 0) parts.push_back(fmt::format("{} more", rest));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string remark_on(const BoxErrors::Fates& fates, std::span<const std::string> names) {
  std::string remark = fmt::format("Found {} of {}.", fates.found.size(), fates.found.size() + fates.missed.size());
  if (!fates.missed.empty()) remark += fmt::format(" Missed: {}.", by_class(fates.missed, names));
  if (!fates.wrong.empty()) remark += fmt::format(" False: {}.", by_class(fates.wrong, names));
  return remark;
}

}  // namespace

void BoxErrors::add_image(int64_t index, std::span<const Detection> detections,
                          std::span<const Annotation> ground_truth) {
  const auto counts = [&](const Detection& detection) { return detection.confidence > threshold_; };
  detections = {detections.begin(), std::ranges::partition_point(detections, counts)};
  const std::vector<Match> matches = match_detections(detections, ground_truth, least_iou_);
  Fates fates;
  std::vector<bool> is_found(ground_truth.size());
  for (size_t at = 0; at < detections.size(); ++at) {
    if (matches[at].outcome == Match::Outcome::false_positive) fates.wrong.push_back(detections[at]);
    if (matches[at].outcome != Match::Outcome::true_positive) continue;
    fates.right.push_back(detections[at]);
    is_found[matches[at].object] = true;
  }
  for (size_t at = 0; at < ground_truth.size(); ++at) {
    const auto& [box, class_id, kind] = ground_truth[at];
    auto& own = kind != Annotation::Kind::plain ? fates.unscored : is_found[at] ? fates.found : fates.missed;
    own.push_back({box, class_id, 1});
  }
  count_confusions(fates);
  const auto errors = static_cast<double>(fates.missed.size() + fates.wrong.size());
  worst_.offer(errors, index, std::move(fates));
}

void BoxErrors::count_confusions(const Fates& fates) {
  for (const Detection& object : fates.found) confusions_.add(object.class_id, object.class_id);
  std::vector<Detection> unpaired = fates.missed;
  for (const Detection& detection : fates.wrong) {
    const auto overlap = [&](const Detection& object) {
      return object.class_id == detection.class_id ? 0 : iou(detection.box, object.box);
    };
    const auto nearest = std::ranges::max_element(unpaired, {}, overlap);
    const bool is_mistaken = nearest != unpaired.end() && overlap(*nearest) > least_iou_;
    confusions_.add(is_mistaken ? nearest->class_id : Confusion::background, detection.class_id);
    if (is_mistaken) unpaired.erase(nearest);
  }
  for (const Detection& object : unpaired) confusions_.add(object.class_id, Confusion::background);
}

ErrorAnalysis BoxErrors::analysis(const ImageSet& images, std::span<const std::string> names) const {
  ErrorAnalysis result = {
      .confusions = confusions_.entries(),
      .worst_rule =
          "Those with the most missed objects and false boxes. A false box on a real object may mean a missing label."};
  for (const auto& [errors, index, fates] : worst_.entries()) {
    std::vector<BoxMark> marks;
    for (const FateStyle& style : fate_styles) {
      for (const Detection& box : fates.*style.boxes)
        marks.push_back({box, style.colour, style.stroke, style.labelled});
    }
    Image picture = thumbnail(images.read(index, 3), marked_picture_side);
    draw_boxes(picture, marks, names, marked_picture_pen);
    result.worst_images.push_back(worst_image(images.name(index), remark_on(fates, names), picture));
  }
  for (const FateStyle& style : fate_styles) {
    if (style.meaning != nullptr && std::ranges::any_of(worst_.entries(), [&](const auto& entry) {
          return !(entry.evidence.*style.boxes).empty();
        }))
      result.line_keys.push_back(line_key(style.meaning, style.colour, style.stroke));
  }
  return result;
}

}  // namespace snugnet
