#include "api/inputs.hpp"
#include "api/job.hpp"
#include "api/scores.hpp"
#include "data/data_file.hpp"
#include "train/detector.hpp"
#include "train/device_weights.hpp"

namespace snugnet {

EvalResult to_result(const DetectionScore& score, const std::vector<std::string>& names, int64_t images) {
  EvalResult result = {score.mean_average_precision, images};
  for (const ClassScore& own : score.classes) {
    result.classes.push_back(
        {names[result.classes.size()], own.average_precision, own.truths, own.true_positives, own.false_positives});
  }
  return result;
}

EvalResult evaluate(const EvalRequest& request, const Options& options) {
  constexpr int64_t most_images_at_once = 16;
  const Model model = read_detector(request.model, options);
  const DataFile data = read_data_file(request.data, model.network.classes(), options.warn);
  if (!data.valid) {
    throw InputError({request.data.string()}, "there is no list of validation images",
                     "Add a line such as `valid = valid.txt`, naming a file with one image on each line.");
  }
  const DetectionSet set(
      *data.valid, {model.network.classes(), request.data.parent_path(), request.allow_missing_labels}, options.warn);

  Job job = Job::for_inference(model, std::min(set.size(), most_images_at_once), options);
  job.require_fit();
  const Weights weights = read_whole_weights(request.weights, model.network);
  Executor& executor = job.start();
  upload_weights(executor, weights);
  Workers workers;
  return to_result(Detector(executor, model, workers).score(set, request.threshold), data.names, set.size());
}

}  // namespace snugnet
