#include "api/inputs.hpp"
#include "api/predict_job.hpp"
#include "base/text.hpp"
#include "data/folders.hpp"
#include "train/class_names.hpp"
#include "video/address.hpp"

namespace snugnet {
namespace {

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

/// Those that the request names, and the sources that the caller's own outputs would land on. It refuses those.
ProtectedFiles protected_inputs(const PredictRequest& request, const Sources& sources) {
  ProtectedFiles inputs = {request.model, request.weights, request.names};
  inputs.add_data(request.data);
  for (const Path& input : request.images) inputs.add(input);
  for (const Path& out : request.other_outputs) {
    sources.for_each([&](const Source& source) {
      if (std::error_code absent; equivalent(out, source.path, absent)) inputs.add(source.path);
    });
    inputs.check_text(out, "the results");
    if (has_ending(out, video::endings) && exists(out))  // as when --jsonl lacks its value, and takes the first input
      throw InputError({out.string()}, "the results would replace a video", "Name a new file.");
  }
  return inputs;
}

int64_t batch_for(const PredictRequest& request, const Sources& sources) {
  constexpr int64_t most = 8;
  if (sources.has_live_video()) return 1;  // or a frame would wait for the next ones
  return sources.videos() > 0 ? most : std::clamp<int64_t>(sources.size() + std::ssize(request.pixels), 1, most);
}

}  // namespace

PredictResult predict(const PredictRequest& request, const Options& options) {
  if (request.images.empty() && request.pixels.empty() && !request.next_image) return {};
  for (const ImageInMemory& image : request.pixels) checked_view(image);
  const TrainedModel trained = read_trained_model(request.model, request.weights, options);
  const Model model = parse_model_with_head(trained.source, options.warn);
  const tasks::Task& task = tasks::task_of(model.network);

  const int64_t classes = model.network.classes();
  const DataFile data = data_for(request, trained, classes);
  std::vector<std::string> names;
  if (has_class_names(task, request.names, options.warn)) {
    names = data.names_file && !request.names
                ? data.names
                : class_names(request.names, trained, request.weights, classes, options.note);
  }
  const Selection selection = {request.threshold, request.most_overlap,
                               request.top.value_or(request.data ? data.top.value_or(1) : 5), request.skips_class};
  check_selection(selection);

  const Sources sources(request, [&](const Path& file) { return DrawingPaths::is_drawing(file, request.out); });
  if (const int64_t count = sources.drawings_passed_over(); count > 0)
    options.note("passing over " + counted(count, "earlier drawing", "earlier drawings"));
  ProtectedFiles inputs = protected_inputs(request, sources);

  LoadedModel loaded(model, request.weights, std::move(names), batch_for(request, sources), options);
  std::optional<DrawingPaths> drawings;
  if (const std::string_view suffix = task.traits.drawing_suffix; request.out && !suffix.empty())
    drawings.emplace(request, sources, std::move(inputs), suffix, options.warn);
  return run_predictions(request, sources, loaded, selection, std::move(drawings), options.warn);
}

}  // namespace snugnet
