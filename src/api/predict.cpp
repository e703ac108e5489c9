#include <fmt/core.h>

#include <set>

#include "api/inputs.hpp"
#include "api/job.hpp"
#include "base/text.hpp"
#include "data/data_file.hpp"
#include "data/drawing.hpp"
#include "train/detector.hpp"
#include "train/device_weights.hpp"

namespace snugnet {
namespace {

/// The names in the only .names file beside the model that has the right number of them.
std::optional<std::vector<std::string>> names_beside(const Path& model, size_t classes) {
  std::set<std::vector<std::string>> fitting;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(absolute(model).parent_path(), unreadable)) {
    if (entry.path().extension() != ".names") continue;
    try {
      if (auto names = read_names(entry.path()); names.size() == classes) fitting.insert(std::move(names));
    } catch (const InputError&) {
      continue;  // the user did not ask for this file
    }
  }
  return fitting.size() == 1 ? std::optional(*fitting.begin()) : std::nullopt;
}

std::vector<std::string> class_names(const PredictRequest& request, size_t classes) {
  if (request.names) {
    std::vector<std::string> names = read_names(*request.names);
    if (names.size() == classes) return names;
    throw InputError({request.names->string()},
                     fmt::format("it has {} names, but the model has {} classes", names.size(), classes),
                     "Give one name on each line, for each class.");
  }
  std::vector<std::string> numbered;
  while (numbered.size() < classes) numbered.push_back(fmt::format("class {}", numbered.size()));
  return names_beside(request.model, classes).value_or(numbered);
}

/// One for each image, all different.
std::vector<Path> drawing_paths(const Path& out, const std::vector<Path>& images) {
  const std::string ending = lower_case(out.extension().string());
  if (ending == ".png" || ending == ".jpg" || ending == ".jpeg") {
    std::error_code absent;
    if (images.size() > 1) {
      throw InputError({out.string()}, fmt::format("one picture cannot hold {} images", images.size()),
                       "Give --out a folder.");
    }
    if (equivalent(out, images.front(), absent)) {
      throw InputError({out.string()}, "the drawing would replace the image itself", "Give --out another name.");
    }
    ensure_writable_folder(absolute(out).parent_path());
    return {out};
  }
  ensure_writable_folder(out);
  std::set<Path> taken;
  std::vector<Path> paths;
  for (const Path& image : images) {
    Path path = out / fmt::format("{}-boxes.jpg", image.stem().string());
    for (int copy = 2; !taken.insert(path).second; ++copy)
      path = out / fmt::format("{}-boxes-{}.jpg", image.stem().string(), copy);
    paths.push_back(path);
  }
  return paths;
}

}  // namespace

PredictResult predict(const PredictRequest& request, const Options& options) {
  constexpr int64_t most_images_at_once = 8;
  if (request.images.empty()) return {};
  const Model model = read_detector(request.model, options);
  const std::vector<std::string> names = class_names(request, model.network.classes());

  Options exact = options;
  if (lower_case(options.precision) == "auto") {
    exact.precision = "fp32";
    exact.deterministic = true;
  }
  Job job = Job::for_inference(model, std::min(std::ssize(request.images), most_images_at_once), exact);
  job.require_fit();
  const Weights weights = read_whole_weights(request.weights, model.network);
  const std::vector<Path> drawings = request.out ? drawing_paths(*request.out, request.images) : std::vector<Path>{};
  Executor& executor = job.start();
  upload_weights(executor, weights);

  PredictResult result;
  const auto record = [&](int64_t index, const std::vector<Detection>& detections) {
    ImageResult& image = result.images.emplace_back(ImageResult{request.images[index]});
    for (const auto& [box, class_id, confidence] : detections) {
      image.objects.push_back({class_id, names[class_id], confidence, {box.x, box.y, box.width, box.height}});
    }
    if (!request.out) return;
    Image picture = read_image(image.path, 3);
    draw_detections(picture, detections, names);
    write_image(drawings[index], picture);
    image.drawing = drawings[index];
  };
  Workers workers;
  Detector(executor, model, workers)
      .detect(
          std::ssize(request.images), [&](int64_t index) { return request.images[index]; }, request.threshold, record);
  return result;
}

}  // namespace snugnet
