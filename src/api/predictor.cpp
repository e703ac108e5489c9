#include <mutex>

#include "api/inputs.hpp"
#include "api/loaded_model.hpp"
#include "train/class_names.hpp"

namespace snugnet {

struct Predictor::State {
  LoadedModel model;
  Orientation orientation;
  std::mutex turn;
};

Predictor::Predictor(const PredictorRequest& request, const Options& options) {
  if (request.batch < 1) throw InputError("a batch holds at least one image");
  const TrainedModel trained = read_trained_model(request.model, request.weights, options);
  const Model model = parse_model_with_head(trained.source, options.warn);
  std::vector<std::string> names;
  if (has_class_names(tasks::task_of(model.network), request.names, options.warn))
    names = class_names(request.names, trained, request.weights, model.network.classes(), options.note);
  // NOLINTNEXTLINE(modernize-make-unique): it would have to move the model
  state_.reset(new State{LoadedModel(model, request.weights, std::move(names), request.batch, options),
                         request.ignore_orientation ? Orientation::as_stored : Orientation::as_viewed});
}

Predictor::Predictor(Predictor&&) noexcept = default;
Predictor& Predictor::operator=(Predictor&&) noexcept = default;
Predictor::~Predictor() = default;

ImageResult Predictor::predict(const Input& image, const Selection& selection) const {
  return std::move(predict(std::span(&image, 1), selection).front());
}

std::vector<ImageResult> Predictor::predict(std::span<const Input> images, const Selection& selection) const {
  check_selection(selection);
  const Inference& inference = state_->model.inference();
  std::vector<ImageResult> results;
  for (int64_t first = 0; first < std::ssize(images); first += inference.batch()) {
    const auto batch = images.subspan(first, std::min(inference.batch(), std::ssize(images) - first));
    std::vector<Image> decoded(batch.size());
    std::vector<ImageView> views(batch.size());
    inference.side_by_side(std::ssize(batch), [&](int64_t index) {
      if (const auto* file = std::get_if<Path>(&batch[index])) {
        views[index] = decoded[index] = read_image(*file, inference.shape().channels, state_->orientation);
      } else {
        views[index] = checked_view(std::get<ImageInMemory>(batch[index]));
      }
    });
    const std::scoped_lock lock(state_->turn);  // only now, so that one thread decodes while another has the device
    state_->model.predict(views, selection, [&](int64_t index, tasks::Prediction prediction) {
      ImageResult& result = results.emplace_back(std::move(prediction.result));
      result.input = first + index;
      if (const auto* file = std::get_if<Path>(&batch[index])) result.path = *file;
    });
  }
  return results;
}

const std::vector<std::string>& Predictor::names() const { return state_->model.names(); }

const PlanResult& Predictor::plan() const { return state_->model.plan(); }

}  // namespace snugnet
