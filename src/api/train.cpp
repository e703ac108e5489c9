#include <fmt/core.h>

#include "api/inputs.hpp"
#include "api/job.hpp"
#include "api/scores.hpp"
#include "base/host_memory.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "data/augmented_samples.hpp"
#include "formats/darknet_weights.hpp"
#include "train/checkpoints.hpp"
#include "train/detector.hpp"
#include "train/device_weights.hpp"
#include "train/trainer.hpp"

namespace snugnet {
namespace {

template <class Callback, class... Arguments>
void notify(const Callback& callback, const Arguments&... arguments) {
  if (callback) callback(arguments...);
}

Model read_trainable(const Path& file, const Options& options) {
  Model model = read_detector(file, options);
  if (model.recipe.schedule.iterations < 1) {
    throw InputError({file.string()}, "[net] does not say how long to train",
                     "Set max_batches to the number of iterations: 2000 for each class is usual, and at least 6000.");
  }
  return model;
}

/// The user's files, read and checked against each other.
struct TrainingFiles {
  TrainingFiles(const TrainRequest& request, const Options& options)
      : model(read_trainable(request.model, options)),
        data(read_data_file(request.data, model.network.classes(), options.warn)),
        rules{model.network.classes(), request.data.parent_path(), request.allow_missing_labels},
        training_set(training_list(), rules, options.warn) {
    if (data.valid) validation_set.emplace(*data.valid, rules, options.warn);
  }

  const Path& training_list() const {
    if (data.train) return *data.train;
    throw InputError({data.path.string()}, "there is no list of training images",
                     "Add a line such as `train = train.txt`, naming a file with one image on each line.");
  }

  Model model;
  DataFile data;
  DetectionSetRules rules;
  DetectionSet training_set;
  std::optional<DetectionSet> validation_set;
};

Weights starting_weights(const TrainRequest& request, const std::optional<Path>& checkpoint, const Model& model,
                         uint64_t seed) {
  Weights weights = initial_weights(model.network, seed);
  const std::optional<Path> file = checkpoint ? checkpoint : request.weights;
  if (!file) return weights;
  const int loaded = read_darknet_weights(*file, model.network, weights);
  if (request.clear && !checkpoint) weights.images_seen = 0;

  const uint64_t done = weights.images_seen / model.recipe.batch();
  if (done >= static_cast<uint64_t>(model.recipe.schedule.iterations)) {
    throw InputError({file->string()},
                     fmt::format("these weights have had {} iterations, and max_batches is {}", done,
                                 model.recipe.schedule.iterations),
                     checkpoint ? "That run is complete. Raise max_batches to go on."
                                : "Add --clear to start the schedule afresh from them, or raise max_batches to go on.");
  }
  notify(request.on_note, fmt::format("loaded {} of {} layers from {}; starting at iteration {}", loaded,
                                      model.network.layer_count(), file->string(), done + 1));
  return weights;
}

/// Keeps the figures of a run's iterations.
class Meter {
 public:
  explicit Meter(const Recipe& recipe) : recipe_(recipe) {}

  /// Time counts towards the speed only from a resume() to the last iteration after it.
  void resume() {
    earlier_seconds_ = training_seconds_;
    stretch_ = {};
  }

  Progress add(const IterationResult& result, Bytes device_bytes) {
    training_seconds_ = earlier_seconds_ + stretch_.seconds();
    if (++count_ == 1) first_loss_ = latest_.average_loss = result.loss;
    const auto left = static_cast<double>(recipe_.schedule.iterations - result.iteration);
    return latest_ = {.iteration = result.iteration,
                      .iterations = recipe_.schedule.iterations,
                      .loss = result.loss,
                      .average_loss = 0.9 * latest_.average_loss + 0.1 * result.loss,
                      .learning_rate = result.learning_rate,
                      .images_per_second = static_cast<double>(count_ * recipe_.batch()) / training_seconds_,
                      .seconds_left = whole_.seconds() / static_cast<double>(count_) * left,
                      .device_bytes = device_bytes};
  }

  double first_loss() const { return first_loss_; }
  const Progress& latest() const { return latest_; }

 private:
  const Recipe& recipe_;
  Stopwatch whole_, stretch_;
  double earlier_seconds_ = 0;
  double training_seconds_ = 0;
  int64_t count_ = 0;
  double first_loss_ = 0;
  Progress latest_;
};

}  // namespace

TrainResult train(const TrainRequest& request, const Options& options) {
  constexpr float count_threshold = 0.25F;
  constexpr int64_t images_checked_in_silence = 20000;
  TrainingFiles files(request, options);
  const auto& [network, recipe] = files.model;
  const uint64_t seed = choose_seed(options);
  Job job = Job::for_training(files.model, options);
  job.require_fit();

  const Path folder = request.out.value_or(files.data.backup);
  const Checkpoints checkpoints(folder, request.model, files.data, recipe, files.training_set.size(),
                                files.validation_set.has_value());
  const bool resumes = request.resume && exists(checkpoints.file("last"));
  Weights weights =
      starting_weights(request, resumes ? std::optional(checkpoints.file("last")) : std::nullopt, files.model, seed);
  if (const int64_t images = files.training_set.size(); images > images_checked_in_silence) {
    notify(request.on_note, fmt::format("checking that all {} images can be decoded", with_thousands(images)));
  }
  files.training_set.check_images(network.input.channels, options.warn);
  if (files.validation_set) files.validation_set->check_images(network.input.channels, options.warn);
  checkpoints.prepare(weights);

  Executor& executor = job.start();
  notify(request.on_start, job.forecast());
  Workers workers;
  Detector detector(executor, files.model, workers);
  const auto validate = [&] {
    return to_result(detector.score(*files.validation_set, count_threshold), files.data.names,
                     files.validation_set->size());
  };
  double best_map = 0;
  if (resumes && files.validation_set && exists(checkpoints.file("best"))) {  // or a worse one would replace it
    upload_weights(executor, read_whole_weights(checkpoints.file("best"), network));
    best_map = validate().map50;
  }
  upload_weights(executor, weights);

  const Bytes cache_bytes =
      std::min(host_budget(options) - executor.plan().host_arena_bytes, available_host_memory() / 2);
  const AugmentedSamples samples(files.training_set, recipe, seed, cache_bytes);
  auto iteration = static_cast<int64_t>(weights.images_seen / recipe.batch());
  Trainer trainer(executor, files.model, samples, workers, {seed, iteration});
  Meter meter(recipe);
  std::optional<double> map50;
  while (iteration < recipe.schedule.iterations) {
    const Bytes device_bytes = job.measure();
    iteration = checkpoints.next_stop(iteration);
    meter.resume();
    trainer.run_until(iteration, [&](const IterationResult& result) {
      notify(request.on_iteration, meter.add(result, device_bytes));
    });

    download_weights(executor, weights);
    weights.images_seen = iteration * recipe.batch();
    for (const Path& file : checkpoints.files_due(iteration)) write_darknet_weights(file, weights);
    if (!checkpoints.validation_due(iteration)) continue;
    const EvalResult score = validate();
    map50 = score.map50;
    if (score.map50 >= best_map) write_darknet_weights(checkpoints.file("best"), weights);
    best_map = std::max(best_map, score.map50);
    notify(request.on_validation, iteration, score);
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
          .map50 = map50,
          .weights = checkpoints.file("final")};
}

}  // namespace snugnet
