#include "api/data_sets.hpp"
#include "api/inputs.hpp"
#include "api/job.hpp"
#include "api/weights_files.hpp"
#include "data/image_check.hpp"
#include "train/device_weights.hpp"

namespace snugnet {

EvalResult evaluate(const EvalRequest& request, const Options& options) {
  constexpr int64_t most_images_at_once = 16;
  if (request.recall_points < 0 || request.recall_points == 1 || request.recall_points > 10001) {
    throw InputError("a curve of precision is read at 2 to 10,001 points",
                     "11 and 101 are usual; 0 takes its whole area.");
  }
  const Model model = read_model(request.model, options);
  Audit audit = options.warn;
  audit.skips_bad_images = request.skip_bad_images;
  const auto data = read_data_sets(request.data, model, {.allow_missing_labels = request.allow_missing_labels}, audit);
  if (request.ignore_orientation) data->ignore_orientation();
  const auto decode_all = [&] {
    CheckedImages none;
    check_images(*data->validation(), model.network.input.channels, none, audit);
  };
  if (request.skip_bad_images) decode_all();

  Job job = Job::for_inference(model, std::min(data->validation()->size(), most_images_at_once), options);
  job.require_fit();
  const Weights weights = read_whole_weights(request.weights, model.network);
  Executor& executor = job.start();
  upload_weights(executor, weights);
  Workers workers;
  Inference inference(executor, workers);
  try {
    return data->score(inference, model, {request.threshold, request.iou_threshold, request.recall_points});
  } catch (const InputError&) {
    decode_all();  // to name every damaged image, and not just the first
    throw;
  }
}

}  // namespace snugnet
