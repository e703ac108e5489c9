// The results of predict, as text and as JSON.

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "report/json.hpp"
#include "report/json_values.hpp"
#include "report/text.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

using words::percent;

Json json_of(const ImageResult& image) {
  Json json = {{"path", image.path.string()}};
  if (image.frame) json.update({{"frame", *image.frame}, {"time", std::round(image.time * 1e6) / 1e6}});
  json.update({{"width", image.width}, {"height", image.height}});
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

std::string drawn_in(const std::optional<std::filesystem::path>& drawing) {
  return drawing ? ", drawn in " + drawing->string() : "";
}

std::string heading_of(const ImageResult& image) {
  const std::string frame = image.frame ? fmt::format(", frame {} at {:.3f} s", *image.frame, image.time) : "";
  const std::string count = !image.classes.empty() ? ""
                            : image.joints.empty() ? " " + counted(std::ssize(image.objects), "object", "objects")
                                                   : " " + counted(std::ssize(image.joints), "joint", "joints");
  return fmt::format("{}{}:{}{}\n", image.path.string(), frame, count, image.frame ? "" : drawn_in(image.drawing));
}

}  // namespace

std::string as_text(const ImageResult& image) {
  std::string text = heading_of(image);
  for (const LikelyClass& guess : image.classes)
    text += fmt::format("  {:>7}  {}\n", percent(guess.confidence), guess.name);
  for (size_t joint = 0; joint < image.joints.size(); ++joint) {
    text += fmt::format("  {:>3}  at {:.3f}, {:.3f}\n", joint, image.joints[joint][0], image.joints[joint][1]);
  }
  for (const auto& [class_id, name, confidence, box] : image.objects) {
    text += fmt::format("  {:>7}  centre {:.3f}, {:.3f}  size {:.3f} x {:.3f}  {}\n", percent(confidence), box[0],
                        box[1], box[2], box[3], name);
  }
  return text;
}

std::string as_text(const PredictResult& result) {
  std::string text;
  for (const ImageResult& image : result.images) text += as_text(image);
  for (const auto& [path, frames, drawing] : result.videos)
    text += fmt::format("{}: {}{}\n", path.string(), counted(frames, "frame", "frames"), drawn_in(drawing));
  for (const SkippedInput& input : result.skipped) text += input.path.string() + ": could not be read\n";
  return text;
}

std::string progress_line(const PredictProgress& progress) {
  const auto& [video, done, total, seconds] = progress;
  const double rate = static_cast<double>(done) / std::max(seconds, 1e-9);
  const bool has_end = done <= total;
  const char* unit = video.empty() ? "images" : "frames";
  std::string line = fmt::format("{}{} {}  {:.{}f} {}/s", with_thousands(done),
                                 has_end ? "/" + with_thousands(total) : "", unit, rate, rate < 100 ? 1 : 0, unit);
  if (has_end && done > 0) line += fmt::format("  {} left", words::duration(static_cast<double>(total - done) / rate));
  return video.empty() ? line : line + "  " + video.string();
}

std::string as_json_line(const ImageResult& image) {
  return json_of(image).dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string PredictionsAsJson::next(const ImageResult& image) {
  std::string text = std::exchange(is_open_, true) ? "," : "{\n  \"images\": [";
  const std::string element = print(json_of(image));
  for (const std::string_view line : split_lines(element)) text.append("\n    ").append(line);
  return text;
}

std::string PredictionsAsJson::end(const PredictResult& result) const {
  Json rest = {{"videos", Json::array()}, {"skipped", Json::array()}, {"stopped", result.stopped}};
  for (const auto& [path, frames, drawing] : result.videos) {
    rest["videos"].push_back({{"path", path.string()}, {"frames", frames}});
    if (drawing) rest["videos"].back()["drawing"] = drawing->string();
  }
  for (const SkippedInput& input : result.skipped)
    rest["skipped"].push_back({{"path", input.path.string()}, {"error", input.error}});
  return (is_open_ ? "\n  ]," : "{\n  \"images\": [],") + print(rest).substr(1);
}

std::string as_json(const PredictResult& result) {
  PredictionsAsJson json;
  std::string text;
  for (const ImageResult& image : result.images) text += json.next(image);
  return text + json.end(result);
}

}  // namespace snugnet
