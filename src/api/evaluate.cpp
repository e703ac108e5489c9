#include <fmt/core.h>
#include "api/inputs.hpp"
#include "base/text.hpp"
#include "data/image_check.hpp"
#include "job/job.hpp"
#include "tasks/data_sets.hpp"
#include "train/device_weights.hpp"
#include "train/trained_model.hpp"
#include "train/weights_files.hpp"

namespace snugnet {

namespace {

void warn_of_other_names(std::span<const std::string> trained, const DataSets& data, const Warn& warn) {
  const std::vector<std::string> given = data.given_names();
  const auto [then, now] = std::ranges::mismatch(trained, given);
  if (then == trained.end() || now == given.end()) return;
  warn(located({data.file().path.string()}, fmt::format("class {} is {} here, but the weights learnt it as {}",
                                                        now - given.begin(), excerpt(*now), excerpt(*then))));
}

}  // namespace

EvalResult evaluate(const EvalRequest& request, const Options& options) {
  constexpr int64_t most_images_at_once = 16;
  if (request.recall_points < 0 || request.recall_points == 1 || request.recall_points > 10001) {
    throw InputError("a curve of precision is read at 2 to 10,001 points",
                     "11 and 101 are usual; 0 takes its whole area.");
  }
  const TrainedModel trained = read_trained_model(request.model, request.weights, options);
  const Model model = parse_model_with_head(trained.source, options.warn);
  Audit audit = audit_for(options);
  audit.skips_bad_images = request.skip_bad_images;
  const auto data =
      read_data_sets(request.data, model,
                     {.allow_missing_labels = request.allow_missing_labels, .trained_names = trained.names}, audit);
  warn_of_other_names(trained.names, *data, options.warn);
  if (request.ignore_orientation) data->ignore_orientation();
  const auto decode_all = [&] {
    CheckedImages none;
    check_images(*data->validation(), model.network.input.channels, none, audit);
  };
  // Joints are in pixels, so they can be checked only against their images.
  if (request.skip_bad_images || data->task() == Task::pose) decode_all();

  Job job = Job::for_inference(model, std::min(data->validation()->size(), most_images_at_once), options);
  job.require_fit();
  const Weights weights = read_whole_weights(request.weights, model.network);
  Executor& executor = job.start();
  upload_weights(executor, weights);
  Workers workers;
  Inference inference(executor, workers);
  try {
    return data->score(
        inference, model,
        {request.threshold, request.iou_threshold, request.recall_points, true, request.counts_absent_classes});
  } catch (const InputError&) {
    decode_all();  // to name every damaged image, and not just the first
    throw;
  }
}

}  // namespace snugnet
