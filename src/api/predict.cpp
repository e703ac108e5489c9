#include "api/drawing_paths.hpp"
#include "api/inputs.hpp"
#include "api/lent_images.hpp"
#include "base/text.hpp"
#include "data/data_file.hpp"
#include "job/job.hpp"
#include "tasks/task.hpp"
#include "train/class_names.hpp"
#include "train/device_inference.hpp"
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

/// Hands a task's predictions to the caller, with their drawings.
class Predictor {
 public:
  Predictor(const PredictRequest& request, const Model& model, const TrainedModel& trained, const Options& options)
      : request_(request), model_(model), task_(tasks::task_of(model.network)) {
    const int64_t classes = model.network.classes();
    const DataFile data = data_for(request, trained, classes);
    if (has_class_names(task_, request.names, options.warn)) {
      names_ = data.names_file && !request.names
                   ? data.names
                   : class_names(request.names, trained, request.weights, classes, options.note);
    }
    top_ = request.top.value_or(request.data ? data.top.value_or(1) : 5);
    if (top_ < 1) throw InputError("--top counts from 1");
  }

  void prepare_drawings(const Warn& warn) {
    const std::string_view suffix = task_.traits.drawing_suffix;
    if (request_.out && !suffix.empty()) drawings_.emplace(request_, *request_.out, suffix, warn);
  }

  void run(Inference& inference, std::span<const Path> paths) {
    ImageFiles images("");
    images.orientation = request_.ignore_orientation ? Orientation::as_stored : Orientation::as_viewed;
    for (const Path& path : paths) images.add(path);
    run(inference, images, paths);
  }

  /// There is a path for each image, or for none.
  void run(Inference& inference, const ImageSet& images, std::span<const Path> paths = {}) {
    const tasks::Decoding decoding = {names_, request_.threshold, request_.most_overlap, top_, request_.skips_class};
    task_.predict(inference, model_, images, decoding, [&](int64_t index, tasks::Prediction prediction) {
      ImageResult& image = prediction.result;
      if (!paths.empty()) image.path = paths[index];
      if (drawings_) {
        image.drawing = drawings_->next(image.path, {image.height, image.width});
        Image picture = images.read(index, 3);
        prediction.draw(picture);
        write_image(*image.drawing, picture);
      }
      if (request_.on_image) return request_.on_image(image);
      result.images.push_back(std::move(image));
    });
  }

  PredictResult result;

 private:
  const PredictRequest& request_;
  const Model& model_;
  const tasks::Task& task_;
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

  JobSettings exact = job_settings(options);
  if (lower_case(options.precision) == "auto") {
    exact.precision = "fp32";
    exact.deterministic = true;
  }
  Job job =
      Job::for_inference(model, open_device(exact), std::clamp<int64_t>(count_images(request), 1, most_images_at_once));
  job.require_fit();
  const Weights weights = read_whole_weights(request.weights, model.network);
  predictor.prepare_drawings(options.warn);
  Executor& executor = job.start();
  upload_weights(executor, weights);

  Workers workers;
  DeviceInference inference(executor, workers);
  predictor.run(inference, request.images);
  predictor.run(inference, lent);
  while (const std::optional<Path> image = request.next_image ? request.next_image() : std::nullopt) {
    try {
      predictor.run(inference, {&*image, 1});
    } catch (const InputError& fault) {
      if (!request.on_fault) throw;
      request.on_fault(fault);
    }
  }
  return std::move(predictor.result);
}

}  // namespace snugnet
