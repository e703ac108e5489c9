#include "api/inputs.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "data/image_check.hpp"
#include "job/job.hpp"
#include "tasks/task.hpp"
#include "train/device_inference.hpp"
#include "train/device_weights.hpp"
#include "train/protected_files.hpp"
#include "train/run_curves.hpp"
#include "train/run_folder.hpp"
#include "train/weights_files.hpp"

namespace snugnet {
namespace {

/// Before the scoring, which may take long.
void check_page_may_be_written(const Path& page, const EvalRequest& request, const DataSets& data) {
  ProtectedFiles inputs = {request.data, request.model, request.weights};
  inputs.add_data(data.file());
  inputs.check(page, "--html");
  // Annotations may lie in any number of files, which no list names. None of them is a page.
  std::error_code absent;
  const Path real = canonical(page, absent);
  if (is_regular_file(real, absent) && !is_empty(real) &&
      !is_among(lower_case(real.extension().string()), ".html .htm")) {
    throw InputError({page.string()}, "--html would replace a file that is not a page",
                     "Name a new file, or one that ends in .html.");
  }
  ensure_writable_file(page);
}

ScoresPage page_of(const EvalResult& result, const EvalRequest& request, const tasks::Task& task) {
  ScoresPage page = {
      .weights = request.weights.filename(), .model = request.model, .data = request.data, .scores = result};
  // Any damage to the record was warned of when the model was read.
  if (const auto record = stored_record(request.weights, [](const std::string&) {})) {
    page.iteration = record->iteration;
    if (page.model.empty()) page.model = record->model.name;
  }
  if (const auto metrics = RunFolder::metrics_beside(request.weights))
    page.run = read_run_curves(*metrics, task.traits);
  return page;
}

}  // namespace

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
  if (request.html) check_page_may_be_written(*request.html, request, *data);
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
  EvalResult result;
  try {
    result = data->score(inference, model,
                         {.threshold = request.threshold,
                          .iou_threshold = request.iou_threshold,
                          .recall_points = request.recall_points,
                          .counts_absent_classes = request.counts_absent_classes,
                          .analyses = request.html.has_value()});
  } catch (const InputError&) {
    decode_all();  // to name every damaged image, and not just the first
    throw;
  }
  if (request.html) write_file(*request.html, as_html(page_of(result, request, data->task())));
  return result;
}

}  // namespace snugnet
