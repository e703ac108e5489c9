#include "api/drawing_paths.hpp"
#include "api/inputs.hpp"
#include "api/lent_images.hpp"
#include "base/text.hpp"
#include "data/data_file.hpp"
#include "job/job.hpp"
#include "tasks/classification/classifier.hpp"
#include "tasks/detection/detector.hpp"
#include "tasks/detection/drawing.hpp"
#include "tasks/pose/pose_estimator.hpp"
#include "train/class_names.hpp"
#include "train/device_weights.hpp"
#include "train/weights_files.hpp"

namespace snugnet {
namespace {

int64_t count_images(const PredictRequest& request) { return std::ssize(request.images) + std::ssize(request.pixels); }

/// Its lists play no part, so there is no need to hear of them.
DataFile data_for(const PredictRequest& request, const TrainedModel& trained, int64_t classes) {
  if (!request.data || is_directory(*request.data) || (request.data_is_a_guess && !trained.names.empty())) return {};
  try {
    return read_data_file(*request.data, classes, Warn([](const std::string&) {}));
  } catch (const InputError&) {
    if (!request.data_is_a_guess) throw;
    return {};
  }
}

/// Turns what a model finds into results and drawings.
class Predictor {
 public:
  Predictor(const PredictRequest& request, const Model& model, const TrainedModel& trained, const Options& options)
      : request_(request), model_(model) {
    const Network& network = model.network;
    const DataFile data = data_for(request, trained, network.classes());
    if (network.task() != Task::pose) {
      names_ = data.names_file && !request.names
                   ? data.names
                   : class_names(request.names, trained, request.weights, network.classes(), options.note);
    } else if (request.names) {
      options.warn("a pose model has no classes, so --names has no effect");
    }
    top_ = request.top.value_or(request.data ? data.top.value_or(1) : 5);
    if (top_ < 1) throw InputError("--top counts from 1");
  }

  void prepare_drawings(const Warn& warn) {
    const Task task = model_.network.task();
    if (!request_.out || task == Task::classification) return;
    drawings_.emplace(request_, *request_.out, task == Task::pose ? "pose" : "boxes", warn);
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
  void record(const Path& path, Findings<Item> found, const std::function<Image()>& read_in_colour) {
    if constexpr (std::is_same_v<Item, Detection>) {
      if (request_.skips_class)
        std::erase_if(found.items, [&](const Detection& object) { return request_.skips_class(object.class_id); });
    }
    ImageResult image = {.path = path, .width = found.image.width, .height = found.image.height};
    for (const Item& item : found.items) add(item, image);
    if constexpr (!std::is_same_v<Item, Guess>) {
      if (drawings_) {
        image.drawing = drawings_->next(path, found.image);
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
  const TrainedModel trained = read_trained_model(request.model, request.weights, options);
  const Model model = parse_model_with_head(trained.source, options.warn);
  Predictor predictor(request, model, trained, options);

  Options exact = options;
  if (lower_case(options.precision) == "auto") {
    exact.precision = "fp32";
    exact.deterministic = true;
  }
  Job job = Job::for_inference(model, std::clamp<int64_t>(count_images(request), 1, most_images_at_once), exact);
  job.require_fit();
  const Weights weights = read_whole_weights(request.weights, model.network);
  predictor.prepare_drawings(options.warn);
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
