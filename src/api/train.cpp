#include <fmt/core.h>

#include "api/data_sets.hpp"
#include "api/history.hpp"
#include "api/inputs.hpp"
#include "api/job.hpp"
#include "api/meter.hpp"
#include "api/starting_point.hpp"
#include "api/weights_files.hpp"
#include "base/host_memory.hpp"
#include "base/text.hpp"
#include "train/checkpoint_writer.hpp"
#include "train/device_weights.hpp"
#include "train/sample_pictures.hpp"

namespace snugnet {
namespace {

template <class Callback, class... Arguments>
void notify(const Callback& callback, const Arguments&... arguments) {
  if (callback) callback(arguments...);
}

Model read_trainable(const TrainRequest& request, const Options& options) {
  Model model = read_model(request.model, options);
  Schedule& schedule = model.recipe.schedule;
  if (schedule.iterations < 1 && schedule.epochs < 1) {
    throw InputError(
        {request.model.string()}, "[net] does not say how long to train",
        model.network.task() == Task::detection
            ? "Set max_batches to the number of iterations: 2000 for each class is usual, and at least 6000."
            : "Set max_batches to the number of iterations, or pass --set epochs=N.");
  }
  schedule.validation_epochs =
      std::min<int64_t>(request.validation_epochs.value_or(schedule.validation_epochs), INT32_MAX);
  return model;
}

void check_images(const DataSets& data, const Model& model, const TrainRequest& request, const Warn& warn) {
  constexpr int64_t checked_in_silence = 20000;
  for (const ImageSet* set : {data.training(), data.validation()}) {
    if (set == nullptr) continue;
    if (dynamic_cast<const ImageFiles*>(set) != nullptr && set->size() > checked_in_silence) {
      notify(request.on_note, fmt::format("checking that all {} images can be decoded", with_thousands(set->size())));
    }
    set->check_images(model.network.input.channels, warn);
  }
}

/// For those who forget --resume.
void warn_of_earlier_run(const Checkpoints& checkpoints, const Warn& warn) {
  warn(located(
      {checkpoints.file("last").string()},
      "an earlier run left this, and the first save will replace it. To go on from it, stop now and add --resume"));
  std::error_code absent;
  copy_file(checkpoints.metrics_file(), checkpoints.metrics_file() += ".old",
            std::filesystem::copy_options::overwrite_existing, absent);
}

bool vote_due(const Recipe& recipe, int64_t iteration, int64_t training_images) {
  const int64_t period = recipe.framing.voting_epochs;
  const int64_t epochs = (iteration * recipe.batch() + training_images / 2) / training_images;
  return iteration == recipe.schedule.iterations || (period > 0 && epochs % period == 0);
}

}  // namespace

TrainResult train(const TrainRequest& request, const Options& options) {
  Model model = read_trainable(request, options);
  const Network& network = model.network;
  Recipe& recipe = model.recipe;
  const auto data = read_data_sets(
      request.data, model, {true, request.validate, request.allow_missing_labels, request.must_validate}, options.warn);
  const int64_t images = data->training()->size();
  const bool validates = data->validation() != nullptr;
  if (recipe.schedule.iterations == 0)
    recipe.schedule.iterations = divide_up(recipe.schedule.epochs * images, recipe.batch());
  const int64_t last = recipe.schedule.iterations;

  Job job = Job::for_training(model, options);
  job.require_fit();
  Checkpoints checkpoints(request.out.value_or(data->file().backup), request.model, data->file(), recipe, images,
                          validates);
  checkpoints.claim(options.warn);
  StartingPoint start = find_starting_point(request, options, model, checkpoints);
  checkpoints.check_room(start.weights);
  check_images(*data, model, request, options.warn);
  if (network.task() == Task::classification && !data->file().names_file)
    write_names(names_of_checkpoint(checkpoints.file("last")), data->file().names);

  Executor& executor = job.start();
  notify(request.on_start, job.forecast());
  Workers workers;
  Inference inference(executor, workers);
  const auto score = [&](bool votes) {
    return data->score(inference, {request.threshold, request.iou_threshold, 0, votes});
  };
  double best = 0;
  if (start.continues && validates && exists(checkpoints.file("best"))) {  // or a worse one would replace it
    upload_weights(executor, read_whole_weights(checkpoints.file("best"), network));
    best = score(false).score();
  }
  const uint64_t seed = start.state.seed;
  const int64_t updates_done = start.state.updates;
  upload_weights(executor, start.weights, std::exchange(start.state, {}));

  const Bytes cache_bytes =
      std::min(host_budget(options) - executor.plan().host_arena_bytes, available_host_memory() / 2);
  const std::unique_ptr<SampleSource> samples = data->samples(seed, cache_bytes);
  int64_t iteration = start.iterations_done;
  if (request.samples) {
    const int64_t saved = save_sample_pictures(*samples, model, iteration + 1, data->file().names, *request.samples);
    notify(request.on_note, fmt::format("saved {} samples as {}", saved, (*request.samples / "aug_*.jpg").string()));
  }
  Trainer trainer(executor, model, *samples, workers, {seed, iteration, std::nullopt, updates_done});
  CheckpointWriter writer(checkpoints, network, std::move(start.weights), request.on_save);
  if (start.spares_last) warn_of_earlier_run(checkpoints, options.warn);
  // The earlier run may have ended between its last save and that validation.
  const bool validates_again = start.continues && iteration > 0 && checkpoints.validation_due(iteration);
  History history(checkpoints.metrics_file(), request.charts, model, {iteration, validates_again}, options.warn);
  Meter meter(recipe, images, history.inherited());
  std::optional<EvalResult> validation;
  const auto validate = [&] {
    writer.check_taken();
    validation = score(vote_due(recipe, iteration, images));
    if (validation->score() >= best) writer.save_as("best");
    best = std::max(best, validation->score());
    history.add(iteration, *validation);
    notify(request.on_validation, iteration, *validation);
  };

  if (iteration == last) writer.save_as("final");
  if (validates_again) validate();
  std::optional<Path> stop_file;
  while (iteration < last && !stop_file) {
    const Bytes device_bytes = job.measure();
    meter.resume();
    const auto on_iteration = [&](const IterationResult& result) {
      history.add(meter.add(result, device_bytes));
      notify(request.on_iteration, meter.latest());
      writer.poll();
    };
    iteration = trainer.run_until(checkpoints.next_stop(iteration), on_iteration, request.should_stop);
    if (iteration < last && request.should_stop && request.should_stop())
      stop_file = checkpoints.file(start.spares_last ? "stopped" : "last");
    start.spares_last &= !checkpoints.last_due(iteration);
    history.flush_metrics();
    const int64_t updates = updates_done + iteration - start.iterations_done;
    writer.take(executor, iteration, iteration * recipe.batch(), {recipe.optimiser.method, seed, updates}, stop_file);
    if (!stop_file && checkpoints.validation_due(iteration)) validate();
    history.draw_charts(false);
  }
  writer.finish();
  history.draw_charts(true);
  if (stop_file) validation.reset();
  return {.device = job.forecast().device,
          .precision = job.forecast().precision,
          .seed = seed,
          .iterations = iteration,
          .skipped_updates = skipped_updates(executor),
          .first_loss = meter.first_loss(),
          .loss = meter.latest().loss,
          .images_per_second = meter.latest().images_per_second,
          .allocated_bytes = job.forecast().allocated_bytes,
          .device_bytes = job.measure(),
          .map50 = validation && network.task() == Task::detection ? std::optional(validation->map50) : std::nullopt,
          .weights = stop_file.value_or(checkpoints.file("final")),
          .validation = validation,
          .stopped = stop_file.has_value()};
}

}  // namespace snugnet
