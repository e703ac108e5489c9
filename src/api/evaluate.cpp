#include "api/inputs.hpp"
#include "data/image_check.hpp"
#include "job/job.hpp"
#include "tasks/task.hpp"
#include "train/device_inference.hpp"
#include "train/device_weights.hpp"
#include "train/weights_files.hpp"

namespace snugnet {

EvalResult evaluate(const EvalRequest& request, const Options& options) {
  constexpr int64_t most_images_at_once = 16;
  if (request.recall_points < 0 || request.recall_points == 1 || request.recall_points > 10001) {
    throw InputError("a curve of precision is read at 2 to 10,001 points",
                     "11 and 101 are usual; 0 takes its whole area.");
  }
  Audit audit = audit_for(options);
  audit.skips_bad_images = request.skip_bad_images;
  const ScoredInputs inputs = read_scored_inputs(request, options, audit);
  const Model& model = inputs.model;
  DataSets* const data = inputs.data.get();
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
