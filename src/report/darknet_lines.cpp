#include "report/darknet_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/json.hpp"

namespace snugnet::darknet {
namespace {

constexpr double hour = 3600;

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

/// In pixels.
struct Edges {
  double left, top, right, bottom;

  Edges(const ImageResult& image, const DetectedObject& object) {
    const auto [x, y, width, height] = object.box;
    left = (x - width / 2) * static_cast<double>(image.width);
    right = (x + width / 2) * static_cast<double>(image.width);
    top = (y - height / 2) * static_cast<double>(image.height);
    bottom = (y + height / 2) * static_cast<double>(image.height);
  }

  /// For an image whose first pixel is at `origin`.
  Edges clipped(const ImageResult& image, double origin) const {
    Edges inside = *this;
    inside.left = std::max(left + origin, origin);
    inside.top = std::max(top + origin, origin);
    inside.right = std::min(right + origin, static_cast<double>(image.width));
    inside.bottom = std::min(bottom + origin, static_cast<double>(image.height));
    return inside;
  }

  /// As -ext_output adds them.
  std::string text() const {
    return fmt::format("\t(left_x: {:4}   top_y: {:4}   width: {:4}   height: {:4})", std::llround(left),
                       std::llround(top), std::llround(right - left), std::llround(bottom - top));
  }
};

/// A class is hidden by a name that starts with dont_show.
std::vector<DetectedObject> shown_objects(const ImageResult& image) {
  std::vector<DetectedObject> objects = image.objects;
  std::erase_if(objects, [](const DetectedObject& object) { return object.name.starts_with("dont_show"); });
  return objects;
}

/// COCO's 80 classes are numbered from 1 to 90.
int coco_category(int class_id, size_t classes) {
  int category = class_id + 1;
  for (const int unused : {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})
    category += classes == 80 && category >= unused ? 1 : 0;
  return category;
}

}  // namespace

std::string detector_iteration(const Progress& progress) {
  return fmt::format("\n {}: {:f}, {:f} avg loss, {:f} rate, {:f} seconds, {} images, {:f} hours left\n",
                     progress.iteration, progress.loss, progress.average_loss, progress.learning_rate, progress.seconds,
                     progress.images_seen, progress.seconds_left / hour);
}

std::string classifier_iteration(const Progress& progress) {
  return fmt::format("{}, {:.3f}: {:f}, {:f} avg, {:f} rate, {:f} seconds, {} images, {:f} hours left\n",
                     progress.iteration, progress.epochs, progress.loss, progress.average_loss, progress.learning_rate,
                     progress.seconds, progress.images_seen, progress.seconds_left / hour);
}

std::string map_report(const EvalResult& result, float threshold, int64_t recall_points) {
  std::string classes;
  int64_t truths = 0;
  int64_t found = 0;
  int64_t wrong = 0;
  for (size_t index = 0; index < result.classes.size(); ++index) {
    const ClassResult& own = result.classes[index];
    classes += fmt::format("class_id = {}, name = {}, ap = {:2.2f}%   \t (TP = {}, FP = {}) \n", index, own.name,
                           100 * own.average_precision, own.true_positives, own.false_positives);
    truths += own.truths;
    found += own.true_positives;
    wrong += own.false_positives;
  }
  const double precision = ratio(found, found + wrong);
  const double recall = ratio(found, truths);
  const std::string curve =
      recall_points > 0 ? fmt::format("{} Recall-points", recall_points) : "Area-Under-Curve for each unique Recall";
  return fmt::format("\n detections_count = {}, unique_truth_count = {}  \n{}", result.detections, truths, classes) +
         fmt::format("\n for conf_thresh = {:1.2f}, precision = {:1.2f}, recall = {:1.2f}, F1-score = {:1.2f} \n",
                     threshold, precision, recall, ratio(2 * precision * recall, precision + recall)) +
         fmt::format(" for conf_thresh = {:.2f}, TP = {}, FP = {}, FN = {}, average IoU = {:2.2f} % \n", threshold,
                     found, wrong, truths - found, 100 * result.average_iou) +
         fmt::format("\n IoU threshold = {:2.0f} %, used {} \n", 100 * result.iou_threshold, curve) +
         fmt::format(" mean average precision (mAP@{:.2f}) = {:f}, or {:2.2f} % \n", result.iou_threshold, result.map50,
                     100 * result.map50);
}

std::string map_in_training(const EvalResult& result, bool is_best) {
  return fmt::format("\n mean_average_precision (mAP@{:.2f}) = {:f} \n{}", result.iou_threshold, result.map50,
                     is_best ? "New best mAP!\n" : "");
}

std::string last_accuracy(const EvalResult& result, double best) {
  return fmt::format("\n Last accuracy mAP@{:.2f} = {:2.2f} %, best = {:2.2f} % ", result.iou_threshold,
                     100 * result.map50, 100 * best);
}

std::string top_report(const EvalResult& result) {
  const ClassifierResult scores = result.classifier.value_or(ClassifierResult{});
  return fmt::format("{}: top 1: {:f}, top {}: {:f}\n", result.images - 1, scores.top1, scores.k, scores.top_k);
}

std::string prediction(const ImageResult& image, double seconds, bool with_boxes) {
  std::string text = fmt::format("{}: Predicted in {:f} milli-seconds.\n", image.path.string(), 1e3 * seconds);
  for (const LikelyClass& guess : image.classes) text += fmt::format("{}: {:f}\n", guess.name, guess.confidence);
  std::vector<DetectedObject> objects = shown_objects(image);
  std::ranges::stable_sort(objects, {}, [&](const DetectedObject& object) { return Edges(image, object).left; });
  for (const DetectedObject& object : objects) {
    text += fmt::format("{}: {:.0f}%{}\n", object.name, 100 * object.confidence,
                        with_boxes ? Edges(image, object).text() : "");
  }
  return text;
}

std::string demo_frame(const ImageResult& frame, double rate, double average_rate, bool with_boxes) {
  std::string text = "Objects:\n\n";
  for (const DetectedObject& object : shown_objects(frame)) {
    text += fmt::format("{}: {:.0f}% {}\n", object.name, 100 * object.confidence,
                        with_boxes ? Edges(frame, object).clipped(frame, 0).text() : "");
  }
  return text + fmt::format("\nFPS:{:.1f} \t AVG_FPS:{:.1f}\n", rate, average_rate);
}

std::string frame_as_json(const ImageResult& image, int64_t frame) {
  std::vector<std::string> objects;
  for (const auto& [class_id, name, confidence, box] : shown_objects(image)) {
    objects.push_back(fmt::format(R"(  {{"class_id":{}, "name":{}, "relative_coordinates":{{"center_x":{:f}, )"
                                  R"("center_y":{:f}, "width":{:f}, "height":{:f}}}, "confidence":{:f}}})",
                                  class_id, quoted_as_json(name), box[0], box[1], box[2], box[3], confidence));
  }
  return fmt::format("{{\n \"frame_id\":{}, \n \"filename\":{}, \n \"objects\": [ \n{}\n ] \n}}", frame,
                     quoted_as_json(image.path.string()), fmt::join(objects, ", \n"));
}

std::string labels(const ImageResult& image) {
  std::string text;
  for (auto object = image.objects.begin(); object != image.objects.end(); ++object) {
    // A box gets only its likeliest class.
    if (std::ranges::find(image.objects.begin(), object, object->box, &DetectedObject::box) != object) continue;
    text += fmt::format("{} {:2.4f}\n", object->class_id, fmt::join(object->box, " "));
  }
  return text;
}

ResultFiles::ResultFiles(const std::string& format, const std::string& prefix, const std::vector<std::string>& names,
                         ImageIds ids)
    : coco_(format == "coco"), classes_(names.size()), ids_(std::move(ids)) {
  if (format == "bdd" || format == "kitti" || format == "imagenet") {
    throw InputError(fmt::format("Snugnet cannot write results for eval={}", format),
                     "Set eval=voc or eval=coco in the .data file.");
  }
  if (coco_) files_.emplace_back((prefix.empty() ? "coco_results" : prefix) + ".json", "");
  for (size_t index = 0; !coco_ && index < names.size(); ++index) {
    std::string name = names[index];
    std::ranges::replace(name, '/', '_');
    files_.emplace_back(fmt::format("{}{}.txt", prefix.empty() ? "comp4_det_test_" : prefix, name), "");
  }
}

void ResultFiles::add(const ImageResult& image) {
  const std::string& name = ids_.names.at(image.path);
  const std::string id = ids_.numbers.empty() ? quoted_as_json(name) : std::to_string(ids_.numbers.at(image.path));
  for (const DetectedObject& object : image.objects) {
    const auto [left, top, right, bottom] = Edges(image, object).clipped(image, coco_ ? 0 : 1);
    std::string& text = files_.at(coco_ ? 0 : object.class_id).second;
    if (!coco_) {
      text += fmt::format("{} {:f} {:f} {:f} {:f} {:f}\n", name, object.confidence, left, top, right, bottom);
      continue;
    }
    text += fmt::format(R"({}{{"image_id":{}, "category_id":{}, "bbox":[{:f}, {:f}, {:f}, {:f}], "score":{:f}}})",
                        text.empty() ? "" : ",\n", id, coco_category(object.class_id, classes_), left, top,
                        right - left, bottom - top, object.confidence);
  }
}

std::map<std::string, std::string> ResultFiles::contents() const {
  std::map<std::string, std::string> contents;
  for (const auto& [name, text] : files_) contents[name] += coco_ ? "[\n" + text + "\n]\n" : text;
  return contents;
}

std::string anchor_list(const AnchorResult& result, bool in_cells) {
  std::vector<std::string> pairs;
  for (const auto& [width, height] : result.anchors) {
    pairs.push_back(in_cells ? fmt::format("{:2.4f},{:2.4f}", width, height)
                             : fmt::format("{:3.0f},{:3.0f}", std::max(width, 1.F), std::max(height, 1.F)));
  }
  return fmt::format("{}", fmt::join(pairs, ", "));
}

std::string class_counters(const AnchorResult& result) {
  return fmt::format("counters_per_class = {}", fmt::join(result.boxes, ", "));
}

std::string anchor_report(const AnchorResult& result, bool in_cells) {
  return fmt::format(
      " read labels from {} images \n\n{}\n\n avg IoU = {:2.2f} % \n\nSaving anchors to the file: anchors.txt "
      "\nanchors = {}\n",
      result.images, class_counters(result), 100 * result.average_iou, anchor_list(result, in_cells));
}

}  // namespace snugnet::darknet
