#include <fmt/core.h>

#include "train/device_inference.hpp"
#include "train/meter.hpp"
#include "train/ranks.hpp"
#include "train/run_keeper.hpp"
#include "train/sample_pictures.hpp"
#include "train/weights_files.hpp"

namespace snugnet {
namespace {

template <class Callback, class... Arguments>
void notify(const Callback& callback, const Arguments&... arguments) {
  if (callback) callback(arguments...);
}

Bytes largest_image_bytes(const Preflight& ready) {
  const int64_t channels = ready.model->network.input.channels;
  return std::max(ready.training_images.largest_bytes(channels), ready.validation_images.largest_bytes(channels));
}

bool vote_due(const Recipe& recipe, int64_t iteration, int64_t training_images) {
  const int64_t period = recipe.framing.voting_epochs;
  const int64_t epochs = (iteration * recipe.batch() + training_images / 2) / training_images;
  return iteration == recipe.schedule.iterations || (period > 0 && epochs % period == 0);
}

/// A lone process, or the first of several ranks.
TrainResult lead(const TrainRequest& request, const Options& options, std::optional<DeviceContext> context = {}) {
  Team* team = context ? context->team : nullptr;
  Preflight ready(request, options, Preflight::Purpose::training, std::move(context));
  const Model& model = *ready.model;
  const Network& network = model.network;
  const Recipe& recipe = model.recipe;
  DataSets& data = *ready.data;
  Job& job = *ready.job;
  const Checkpoints& checkpoints = *ready.checkpoints;
  StartingPoint& start = ready.start;
  const int64_t images = data.training()->size();
  const int64_t last = recipe.schedule.iterations;

  const uint64_t seed = start.state.seed;
  const int64_t updates_done = start.state.updates;
  if (team != nullptr)
    team->from_leader(Briefing{seed, start.iterations_done, updates_done, largest_image_bytes(ready),
                               fingerprint_of(request, options, ready)});
  Executor& executor = job.start();
  const LoaderPlan loader = job.loader(largest_image_bytes(ready));
  notify(request.on_start, job.forecast());
  Workers workers(loader.threads);
  DeviceInference inference(executor, workers);
  const auto score = [&](bool votes) {
    return data.score(inference, model,
                      {request.threshold, request.iou_threshold, 0, request.counts_absent_classes, votes});
  };
  std::optional<BestWeights> best;
  // Or a worse one would replace it.
  if (const Path file = ready.folder->weights("best");
      start.continues && data.validation() != nullptr && exists(file)) {
    upload_weights(executor, read_whole_weights(file, network));
    best = {file, score(false)};
  }
  upload_weights(executor, start.weights, start.state);
  if (team != nullptr) share_weights(executor, *team);
  RunKeeper keeper(ready, executor, request, options);
  History& history = keeper.history();

  const std::unique_ptr<SampleSource> samples = data.samples(model, seed, loader.cache_bytes);
  int64_t iteration = start.iterations_done;
  if (request.samples) {
    const int64_t saved = save_sample_pictures(*samples, model, iteration + 1, data.file().names, *request.samples);
    options.note(fmt::format("saved {} samples as {}", saved, (*request.samples / "aug_*.jpg").string()));
  }
  Trainer trainer(executor, model, *samples, workers, {seed, iteration, std::nullopt, updates_done, team});
  Meter meter(recipe, images, history.inherited());
  std::optional<EvalResult> validation;
  const auto validate = [&](bool again) {
    keeper.writer().check_taken();
    validation = score(vote_due(recipe, iteration, images));
    const bool is_best = !best || validation->score() >= best->validation.score();
    if (is_best && (!again || keeper.may_owe_best())) best = {keeper.save_best(), *validation};
    if (!again || !history.ended_on_best().has_value()) history.add(iteration, *validation);
    notify(request.on_validation, iteration, *validation);
  };

  keeper.catch_up();
  if (keeper.validates_again()) validate(true);
  std::optional<Path> stop_file;
  while (iteration < last && !stop_file) {
    const Bytes device_bytes = job.measure();
    meter.resume();
    const auto on_iteration = [&](const IterationResult& result) {
      history.add(meter.add(result, device_bytes));
      notify(request.on_iteration, meter.latest());
      keeper.writer().poll();
    };
    const int64_t next_stop = checkpoints.next_stop(iteration);
    if (team != nullptr) team->from_leader(next_stop);
    iteration = trainer.run_until(next_stop, on_iteration, request.should_stop);
    stop_file = keeper.save(iteration, iteration < last && request.should_stop && request.should_stop());
    if (!stop_file && checkpoints.validation_due(iteration)) validate(false);
    history.draw_charts(false);
  }
  keeper.writer().finish();
  history.draw_charts(true);
  if (team != nullptr) team->from_leader<int64_t>(0);
  if (stop_file) validation.reset();
  if (stop_file && stop_file != ready.folder->weights("last")) best.reset();  // it is still the earlier run's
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
          .map50 = validation && !validation->classes.empty() ? std::optional(validation->map50) : std::nullopt,
          .weights = stop_file.value_or(ready.folder->weights("final")),
          .validation = validation,
          .stopped = stop_file.has_value(),
          .ranks = job.forecast().ranks,
          .best = best,
          .earlier_run = keeper.earlier_run()};
}

}  // namespace

TrainResult train(const TrainRequest& request, const Options& options) {
  Options own = options;
  if (request.on_note) own.note = request.on_note;
  if (!request.with_ranks) {
    if (own.gpus.size() > 1) {
      own.gpus = {options.gpus.front()};
      own.warn(fmt::format("a lone process trains on one GPU, so this one takes GPU {}", own.gpus.front()));
    }
    return lead(request, own);
  }
  const std::unique_ptr<Team> team = join_team();
  own = options_of_rank(own, team->rank());
  DeviceContext context = team_context(own, *team);
  context.agreed_subdivisions = agree_on_subdivisions(request.model, own, context);
  TrainResult result =
      team->rank().leads() ? lead(request, own, std::move(context)) : follow(request, own, std::move(context));
  team->part();
  return result;
}

}  // namespace snugnet
