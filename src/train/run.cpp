#include "train/run.hpp"

#include <fmt/core.h>

#include <functional>
#include <memory>
#include <utility>

#include "train/device_weights.hpp"
#include "train/ranks.hpp"
#include "train/sample_pictures.hpp"
#include "train/training_loop.hpp"

namespace snugnet {
namespace {

uint64_t fingerprint_of(const TrainRequest& request, const RunSettings& settings, const Preflight& ready) {
  std::string run = ready.source.text;
  for (const auto& [key, value] : ready.source.overrides) run += fmt::format("\n{}={}", key, value);
  run += fmt::format("\n{} {} {} {}", settings.auto_subdivisions, ready.model->recipe.subdivisions,
                     ready.data->training()->size(), request.ignore_orientation);
  return std::hash<std::string>()(run);
}

Trainer::Settings starting_at(const Briefing& start, Team* team) {
  return {
      .seed = start.seed, .iterations_done = start.iterations_done, .updates_done = start.updates_done, .team = team};
}

/// As much as every rank knows.
TrainResult result_of(Job& job, uint64_t seed, int64_t iteration) {
  return {.device = job.forecast().device,
          .precision = job.forecast().precision,
          .seed = seed,
          .iterations = iteration,
          .allocated_bytes = job.forecast().allocated_bytes,
          .device_bytes = job.measure(),
          .ranks = job.forecast().ranks};
}

void add_outcome(TrainResult& result, const TrainingLoop::Outcome& end, const Validation& validation,
                 const RunFolder& folder) {
  result.first_loss = end.first_loss;
  result.loss = end.latest.loss;
  result.images_per_second = end.latest.images_per_second;
  result.stopped = end.stop_file.has_value();
  result.weights = end.stop_file.value_or(folder.weights("final"));
  if (!result.stopped) result.validation = validation.latest();
  if (result.validation && result.validation->of_detector()) result.map50 = result.validation->map50;
  // If it stopped before it took the folder over, the best there is still the earlier run's.
  if (!result.stopped || result.weights == folder.weights("last")) result.best = validation.best();
}

/// A lone process, or the first of several ranks.
TrainResult lead(const TrainRequest& request, const RunSettings& settings, std::optional<DeviceContext> context = {}) {
  Team* team = context ? context->team : nullptr;
  Preflight ready(request, settings, Preflight::Purpose::training, std::move(context));
  const Model& model = *ready.model;
  const Briefing start = {ready.start.state.seed, ready.start.iterations_done, ready.start.state.updates,
                          ready.largest_image_bytes(), fingerprint_of(request, settings, ready)};
  if (team != nullptr) team->from_leader(start);

  Job& job = *ready.job;
  Executor& executor = job.start();
  const LoaderPlan loader = job.loader(start.largest_image_bytes);
  if (request.on_start) request.on_start(job.forecast());
  Workers workers(loader.threads);
  Validation validation(ready, request, executor, workers);
  validation.recall_best();
  upload_weights(executor, ready.start.weights, ready.start.state);
  if (team != nullptr) share_weights(executor, *team);
  RunKeeper keeper(ready, executor, request, settings);

  const std::unique_ptr<SampleSource> samples = ready.data->samples(model, start.seed, loader.cache_bytes);
  if (const std::optional<Path>& folder = request.samples) {
    const int64_t saved =
        save_sample_pictures(*samples, model, start.iterations_done + 1, ready.data->file().names, *folder);
    settings.note(fmt::format("saved {} samples as {}", saved, (*folder / "aug_*.jpg").string()));
  }
  Trainer trainer(executor, model, *samples, workers, starting_at(start, team));
  const TrainingLoop::Outcome end = TrainingLoop{request, ready, trainer, keeper, validation, team}.run();

  TrainResult result = result_of(job, start.seed, end.iteration);
  add_outcome(result, end, validation, *ready.folder);
  result.skipped_updates = skipped_updates(executor);
  result.earlier_run = keeper.earlier_run();
  if (!result.stopped) result.report = keeper.save_report(result.validation);
  return result;
}

/// Any other rank. It neither validates nor saves.
TrainResult follow(const TrainRequest& request, const RunSettings& settings, DeviceContext context) {
  Team& team = *context.team;
  // The checkpoint tells it which images the run holds out, and its anchors.
  const TrainRequest quiet = {.data = request.data,
                              .model = request.model,
                              .weights = request.weights,
                              .out = request.out,
                              .resume = request.resume,
                              .clear = request.clear,
                              .allow_missing_labels = request.allow_missing_labels,
                              .fine_tune = request.fine_tune,
                              .validate = false,
                              .skip_bad_images = request.skip_bad_images,
                              .ignore_orientation = request.ignore_orientation,
                              .from_scratch = request.from_scratch,
                              .pretrained = request.pretrained};
  wait_for_leader(team);
  const Preflight ready(quiet, settings, Preflight::Purpose::following, std::move(context));
  const Briefing start = team.from_leader(Briefing{});
  if (fingerprint_of(request, settings, ready) != start.fingerprint) {
    throw InputError(
        fmt::format("rank {} has another model, schedule or training set than the first", team.rank().index),
        "Give every machine the same files and options.");
  }

  Job& job = *ready.job;
  Executor& executor = job.start();
  const LoaderPlan loader = job.loader(start.largest_image_bytes);
  if (request.on_start) request.on_start(job.forecast());
  share_weights(executor, team);

  Workers workers(loader.threads);
  const std::unique_ptr<SampleSource> samples = ready.data->samples(*ready.model, start.seed, loader.cache_bytes);
  Trainer trainer(executor, *ready.model, *samples, workers, starting_at(start, &team));
  int64_t iteration = start.iterations_done;
  while (const auto next_stop = team.from_leader<int64_t>(0))
    iteration = trainer.run_until(next_stop, [](const IterationResult&) {});

  TrainResult result = result_of(job, start.seed, iteration);
  result.rank = team.rank().index;
  return result;
}

}  // namespace

TrainResult run_training(const TrainRequest& request, RunSettings settings) {
  if (!request.with_ranks) {
    if (settings.gpus.size() > 1) {
      settings.gpus = {settings.gpus.front()};
      settings.warn(fmt::format("a lone process trains on one GPU, so this one takes GPU {}", settings.gpus.front()));
    }
    return lead(request, settings);
  }
  const std::unique_ptr<Team> team = join_team();
  const RunSettings own = settings_of_rank(std::move(settings), team->rank());
  DeviceContext context = team_context(own, *team);
  TrainResult result =
      team->rank().leads() ? lead(request, own, std::move(context)) : follow(request, own, std::move(context));
  team->part();
  return result;
}

}  // namespace snugnet
