#include "api/data_sets.hpp"
#include "api/inputs.hpp"
#include "api/job.hpp"
#include "api/weights_files.hpp"
#include "train/device_weights.hpp"

namespace snugnet {

EvalResult evaluate(const EvalRequest& request, const Options& options) {
  constexpr int64_t most_images_at_once = 16;
  if (request.recall_points < 0 || request.recall_points == 1 || request.recall_points > 10001) {
    throw InputError("a curve of precision is read at 2 to 10,001 points",
                     "11 and 101 are usual; 0 takes its whole area.");
  }
  const Model model = read_model(request.model, options);
  const auto data =
      read_data_sets(request.data, model, {.allow_missing_labels = request.allow_missing_labels}, options.warn);

  Job job = Job::for_inference(model, std::min(data->validation()->size(), most_images_at_once), options);
  job.require_fit();
  const Weights weights = read_whole_weights(request.weights, model.network);
  Executor& executor = job.start();
  upload_weights(executor, weights);
  Workers workers;
  Inference inference(executor, workers);
  return data->score(inference, {request.threshold, request.iou_threshold, request.recall_points});
}

}  // namespace snugnet
