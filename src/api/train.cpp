#include <fmt/core.h>

#include "api/data_sets.hpp"
#include "api/inputs.hpp"
#include "api/job.hpp"
#include "api/meter.hpp"
#include "api/weights_files.hpp"
#include "base/host_memory.hpp"
#include "base/text.hpp"
#include "formats/darknet_weights.hpp"
#include "train/checkpoints.hpp"
#include "train/device_weights.hpp"
#include "train/loss_chart.hpp"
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

Weights starting_weights(const TrainRequest& request, const std::optional<Path>& checkpoint, const Model& model,
                         uint64_t seed, const Warn& warn) {
  Weights weights = initial_weights(model.network, seed);
  const std::optional<Path> file = checkpoint ? checkpoint : request.weights;
  if (!file) return weights;

  const int loaded = checkpoint ? read_darknet_weights(*file, model.network, weights)
                                : read_starting_weights(*file, model.network, request.fine_tune, weights);
  if ((request.clear || request.fine_tune) && !checkpoint) weights.images_seen = 0;
  const uint64_t done = weights.images_seen / model.recipe.batch();
  const Schedule& schedule = model.recipe.schedule;
  if (done >= static_cast<uint64_t>(schedule.iterations)) {
    const std::string_view key = schedule.epochs > 0 ? "epochs or max_batches" : "max_batches";
    throw InputError(
        {file->string()},
        fmt::format("these weights have had {} iterations, and the run ends at {}", done, schedule.iterations),
        checkpoint ? fmt::format("That run is complete. Raise {} to go on.", key)
                   : fmt::format("Add --clear to start the schedule afresh from them, or raise {} to go on.", key));
  }
  if (done > 0 && model.recipe.optimiser.method != Method::sgd) {
    warn("a .weights file holds no state of the optimiser, so its next steps are as large as those of a new run");
  }
  notify(request.on_note, fmt::format("loaded {} of {} layers from {}; starting at iteration {}", loaded,
                                      model.network.layer_count(), file->string(), done + 1));
  return weights;
}

/// Keeps a request's charts up to date. One that cannot be written does not end the run.
class Charts {
 public:
  Charts(const TrainRequest& request, const Model& model, const Warn& warn)
      : chart(model.recipe.schedule.iterations, score_name(model.network.task())),
        files_(request.charts),
        warn_(warn) {}

  void write(bool last) {
    constexpr double least_seconds_between = 5;
    if (files_.empty() || (!last && since_written_.seconds() < least_seconds_between)) return;
    since_written_ = {};
    const Image picture = chart.draw();
    try {
      for (const Path& file : files_) write_image(file, picture);
    } catch (const Error& error) {
      warn_(fmt::format("going on without a chart: {}", error.what()));
      files_.clear();
    }
  }

  LossChart chart;

 private:
  static std::string score_name(Task task) {
    return task == Task::detection ? "mAP" : task == Task::pose ? "PCK" : "top 1";
  }

  std::vector<Path> files_;
  const Warn& warn_;
  Stopwatch since_written_;
};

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

bool vote_due(const Recipe& recipe, const Progress& progress) {
  const int64_t period = recipe.framing.voting_epochs;
  return progress.iteration == progress.iterations || (period > 0 && std::llround(progress.epochs) % period == 0);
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
  const uint64_t seed = choose_seed(options);

  Job job = Job::for_training(model, options);
  job.require_fit();
  const Checkpoints checkpoints(request.out.value_or(data->file().backup), request.model, data->file(), recipe, images,
                                validates);
  const bool resumes = request.resume && exists(checkpoints.file("last"));
  Weights weights = starting_weights(request, resumes ? std::optional(checkpoints.file("last")) : std::nullopt, model,
                                     seed, options.warn);
  check_images(*data, model, request, options.warn);
  checkpoints.prepare(weights);
  if (network.task() == Task::classification && !data->file().names_file)
    write_names(names_of_checkpoint(checkpoints.file("last")), data->file().names);

  Executor& executor = job.start();
  notify(request.on_start, job.forecast());
  Workers workers;
  Inference inference(executor, workers);
  const auto validate = [&](bool votes) {
    return data->score(inference, {request.threshold, request.iou_threshold, 0, votes});
  };
  const auto save = [&](const Path& file, const Weights& saved) {
    write_darknet_weights(file, network, saved);
    notify(request.on_save, file);
  };
  double best = 0;
  if (resumes && validates && exists(checkpoints.file("best"))) {  // or a worse one would replace it
    upload_weights(executor, read_whole_weights(checkpoints.file("best"), network));
    best = validate(false).score();
  }
  upload_weights(executor, weights);

  const Bytes cache_bytes =
      std::min(host_budget(options) - executor.plan().host_arena_bytes, available_host_memory() / 2);
  const std::unique_ptr<SampleSource> samples = data->samples(seed, cache_bytes);
  auto iteration = static_cast<int64_t>(weights.images_seen / recipe.batch());
  if (request.samples) {
    const int64_t saved = save_sample_pictures(*samples, model, iteration + 1, data->file().names, *request.samples);
    notify(request.on_note, fmt::format("saved {} samples as {}", saved, (*request.samples / "aug_*.jpg").string()));
  }
  Trainer trainer(executor, model, *samples, workers, {seed, iteration});
  Meter meter(recipe, images);
  Charts charts(request, model, options.warn);
  std::optional<EvalResult> validation;
  while (iteration < recipe.schedule.iterations) {
    const Bytes device_bytes = job.measure();
    iteration = checkpoints.next_stop(iteration);
    meter.resume();
    trainer.run_until(iteration, [&](const IterationResult& result) {
      notify(request.on_iteration, meter.add(result, device_bytes));
      charts.chart.add_loss(result.iteration, meter.latest().average_loss);
    });

    weights.images_seen = iteration * recipe.batch();
    if (checkpoints.average_due(iteration)) {
      download_weights(executor, weights, true);
      save(checkpoints.file("ema"), weights);
    }
    download_weights(executor, weights);
    for (const Path& file : checkpoints.files_due(iteration)) save(file, weights);
    if (checkpoints.validation_due(iteration)) {
      validation = validate(vote_due(recipe, meter.latest()));
      if (validation->score() >= best) save(checkpoints.file("best"), weights);
      notify(request.on_validation, iteration, *validation);
      best = std::max(best, validation->score());
      charts.chart.add_score(iteration, validation->score());
    }
    charts.write(iteration == recipe.schedule.iterations);
  }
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
          .weights = checkpoints.file("final"),
          .validation = validation};
}

}  // namespace snugnet
