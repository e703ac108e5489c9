// The results of predict, as text and as JSON.

#include <fmt/ranges.h>

#include "report/json.hpp"
#include "report/json_values.hpp"
#include "report/text.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

using words::percent;

Json json_of(const ImageResult& image) {
  Json json = {{"path", image.path.string()}, {"width", image.width}, {"height", image.height}};
  if (image.classes.empty() && image.joints.empty()) json["objects"] = Json::array();
  for (const auto& [class_id, name, confidence, box] : image.objects) {
    json["objects"].push_back({{"class_id", class_id},
                               {"name", name},
                               {"confidence", rounded(confidence)},
                               {"box", {rounded(box[0]), rounded(box[1]), rounded(box[2]), rounded(box[3])}}});
  }
  for (const auto& [class_id, name, confidence] : image.classes) {
    json["classes"].push_back({{"class_id", class_id}, {"name", name}, {"confidence", rounded(confidence)}});
  }
  for (const auto& [x, y] : image.joints) json["joints"].push_back({rounded(x), rounded(y)});
  if (image.drawing) json["drawing"] = image.drawing->string();
  return json;
}

}  // namespace

std::string as_text(const PredictResult& result) {
  std::string text;
  for (const ImageResult& image : result.images) {
    const bool is_pose = !image.joints.empty();
    const int64_t count = is_pose ? std::ssize(image.joints) : std::ssize(image.objects);
    const std::string counted = fmt::format(" {} {}", count, words::noun_for(count, is_pose ? "joint" : "object"));
    text += fmt::format("{}:{}{}\n", image.path.string(), image.classes.empty() ? counted : "",
                        image.drawing ? ", drawn in " + image.drawing->string() : "");
    for (const LikelyClass& guess : image.classes)
      text += fmt::format("  {:>7}  {}\n", percent(guess.confidence), guess.name);
    for (size_t joint = 0; joint < image.joints.size(); ++joint) {
      text += fmt::format("  {:>3}  at {:.3f}, {:.3f}\n", joint, image.joints[joint][0], image.joints[joint][1]);
    }
    for (const auto& [class_id, name, confidence, box] : image.objects) {
      text += fmt::format("  {:>7}  centre {:.3f}, {:.3f}  size {:.3f} x {:.3f}  {}\n", percent(confidence), box[0],
                          box[1], box[2], box[3], name);
    }
  }
  return text;
}

std::string as_json(const PredictResult& result) {
  Json images = Json::array();
  for (const ImageResult& image : result.images) images.push_back(json_of(image));
  return print({{"images", images}});
}

}  // namespace snugnet
