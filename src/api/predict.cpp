#include <fmt/core.h>

#include <set>

#include "api/class_names.hpp"
#include "api/inputs.hpp"
#include "api/job.hpp"
#include "api/lent_images.hpp"
#include "api/weights_files.hpp"
#include "base/text.hpp"
#include "data/data_file.hpp"
#include "data/drawing.hpp"
#include "train/classifier.hpp"
#include "train/detector.hpp"
#include "train/device_weights.hpp"
#include "train/pose_estimator.hpp"

namespace snugnet {
namespace {

/// Names the drawings: in a folder all differently, or else all as the one picture.
class DrawingPaths {
 public:
  DrawingPaths(Path out, std::string_view suffix, size_t images) : out_(std::move(out)), suffix_(suffix) {
    const std::string ending = lower_case(out_.extension().string());
    is_picture_ = ending == ".png" || ending == ".jpg" || ending == ".jpeg";
    if (is_picture_ && images > 1) {
      throw InputError({out_.string()}, fmt::format("one picture cannot hold {} images", images),
                       "Give --out a folder.");
    }
    ensure_writable_folder(is_picture_ ? absolute(out_).parent_path() : out_);
  }

  Path next(const Path& image) {
    if (std::error_code absent; is_picture_ && equivalent(out_, image, absent)) {
      throw InputError({out_.string()}, "the drawing would replace the image itself", "Give --out another name.");
    }
    if (is_picture_) return out_;
    const std::string stem = image.empty() ? "image" : image.stem().string();
    Path path = out_ / fmt::format("{}-{}.jpg", stem, suffix_);
    for (int copy = 2; !taken_.insert(path).second; ++copy)
      path = out_ / fmt::format("{}-{}-{}.jpg", stem, suffix_, copy);
    return path;
  }

 private:
  Path out_;
  std::string_view suffix_;
  bool is_picture_;
  std::set<Path> taken_;
};

int64_t count_images(const PredictRequest& request) { return std::ssize(request.images) + std::ssize(request.pixels); }

/// Turns what a model finds into results and drawings.
class Predictor {
 public:
  Predictor(const PredictRequest& request, const Model& model, const Warn& warn) : request_(request), model_(model) {
    const Network& network = model.network;
    DataFile data;
    // Its lists play no part, so there is no need to hear of them.
    if (request.data && !is_directory(*request.data))
      data = read_data_file(*request.data, network.classes(), Warn([](const std::string&) {}));
    if (network.task() != Task::pose) {
      names_ = data.names_file && !request.names
                   ? data.names
                   : class_names(request.names, request.model, request.weights, network.classes());
    } else if (request.names) {
      warn("a pose model has no classes, so --names has no effect");
    }
    top_ = request.top.value_or(request.data ? data.top.value_or(1) : 5);
    if (top_ < 1) throw InputError("--top counts from 1");
  }

  void prepare_drawings() {
    const Task task = model_.network.task();
    if (!request_.out || task == Task::classification) return;
    drawings_.emplace(*request_.out, task == Task::pose ? "pose" : "boxes", count_images(request_));
  }

  void answer(Inference& inference, std::span<const Path> paths) {
    ImageFiles images("");
    images.orientation = request_.ignore_orientation ? Orientation::as_stored : Orientation::as_viewed;
    for (const Path& path : paths) images.add(path);
    answer(inference, images, paths);
  }

  /// There is a path for each image, or for none.
  void answer(Inference& inference, const ImageSet& images, std::span<const Path> paths = {}) {
    const auto take = [&](int64_t index, const auto& found) {
      record(paths.empty() ? Path() : paths[index], found, [&] { return images.read(index, 3); });
    };
    switch (model_.network.task()) {
      case Task::detection: return detect(inference, model_, images, {request_.threshold, request_.most_overlap}, take);
      case Task::classification: return classify(inference, model_, images, top_, take);
      case Task::pose: return find_joints(inference, model_, images, take);
    }
  }

  PredictResult result;

 private:
  template <class Item>
  void record(const Path& path, const Findings<Item>& found, const std::function<Image()>& read_in_colour) {
    ImageResult image = {.path = path, .width = found.image.width, .height = found.image.height};
    for (const Item& item : found.items) add(item, image);
    if constexpr (!std::is_same_v<Item, Guess>) {
      if (drawings_) {
        image.drawing = drawings_->next(path);
        Image picture = read_in_colour();
        draw(found.items, picture);
        write_image(*image.drawing, picture);
      }
    }
    if (request_.on_image) return request_.on_image(image);
    result.images.push_back(std::move(image));
  }

  void add(const Detection& detection, ImageResult& image) const {
    const auto& [box, class_id, confidence] = detection;
    image.objects.push_back({class_id, names_[class_id], confidence, {box.x, box.y, box.width, box.height}});
  }
  void add(const Guess& guess, ImageResult& image) const {
    image.classes.push_back({guess.class_id, names_[guess.class_id], guess.probability});
  }
  static void add(Point joint, ImageResult& image) {
    image.joints.push_back({joint.x / static_cast<float>(image.width), joint.y / static_cast<float>(image.height)});
  }

  void draw(std::span<const Detection> detections, Image& picture) const {
    draw_detections(picture, detections, names_);
  }
  void draw(std::span<const Point> joints, Image& picture) const {
    draw_skeleton(picture, joints, model_.network.head<JointHead>().limbs);
  }

  const PredictRequest& request_;
  const Model& model_;
  std::vector<std::string> names_;
  int64_t top_;
  std::optional<DrawingPaths> drawings_;
};

}  // namespace

PredictResult predict(const PredictRequest& request, const Options& options) {
  constexpr int64_t most_images_at_once = 8;
  if (count_images(request) == 0 && !request.next_image) return {};
  if (!(request.most_overlap >= 0)) throw InputError("the overlap of two boxes is a fraction from 0 to 1");
  const LentImages lent(request.pixels);
  const Model model = read_model(request.model, options);
  Predictor predictor(request, model, options.warn);

  Options exact = options;
  if (lower_case(options.precision) == "auto") {
    exact.precision = "fp32";
    exact.deterministic = true;
  }
  Job job = Job::for_inference(model, std::clamp<int64_t>(count_images(request), 1, most_images_at_once), exact);
  job.require_fit();
  const Weights weights = read_whole_weights(request.weights, model.network);
  predictor.prepare_drawings();
  Executor& executor = job.start();
  upload_weights(executor, weights);

  Workers workers;
  Inference inference(executor, workers);
  predictor.answer(inference, request.images);
  predictor.answer(inference, lent);
  while (const std::optional<Path> image = request.next_image ? request.next_image() : std::nullopt) {
    try {
      predictor.answer(inference, {&*image, 1});
    } catch (const InputError& fault) {
      if (!request.on_fault) throw;
      request.on_fault(fault);
    }
  }
  return std::move(predictor.result);
}

}  // namespace snugnet
