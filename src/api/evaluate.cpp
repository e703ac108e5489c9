#include <fmt/core.h>

#include "api/inputs.hpp"
#include "base/text.hpp"
#include "data/image_check.hpp"
#include "job/job.hpp"
#include "tasks/task.hpp"
#include "train/device_inference.hpp"
#include "train/device_weights.hpp"
#include "train/trained_model.hpp"
#include "train/weights_files.hpp"

namespace snugnet {
namespace {

void warn_of_other_names(std::span<const std::string> trained, const DataSets& data, const Warn& warn) {
  const std::optional<RenamedLabel> label = data.first_renamed(trained);
  if (!label) return;
  warn(located({data.file().path.string()}, fmt::format("class {} is {} here, but the weights learnt it as {}",
                                                        label->index, excerpt(label->is), excerpt(label->was))));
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
      tasks::task_of(model.network)
          .read_data(request.data, model,
                     {.allow_missing_labels = request.allow_missing_labels, .trained_names = trained.names}, audit);
  warn_of_other_names(trained.names, *data, options.warn);
  if (request.ignore_orientation) data->ignore_orientation();
  const auto decode_all = [&] {
    CheckedImages none;
    check_images(*data->validation(), model.network.input.channels, none, audit);
  };
  if (request.skip_bad_images || data->targets_need_images()) decode_all();

  Job job = Job::for_inference(model, open_device(job_settings(options)),
                               std::min(data->validation()->size(), most_images_at_once));
  job.require_fit();
  const Weights weights = read_whole_weights(request.weights, model.network);
  Executor& executor = job.start();
  upload_weights(executor, weights);
  Workers workers;
  DeviceInference inference(executor, workers);
  try {
    return data->score(
        inference, model,
        {request.threshold, request.iou_threshold, request.recall_points, request.counts_absent_classes});
  } catch (const InputError&) {
    decode_all();  // to name every damaged image, and not just the first
    throw;
  }
}

}  // namespace snugnet
