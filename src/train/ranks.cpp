#include "train/ranks.hpp"

#include <fmt/format.h>

#include "api/inputs.hpp"
#include "train/device_weights.hpp"
#include "train/trainer.hpp"

namespace snugnet {
namespace {

/// 1 where memory asks for no more, and where the preflight will refuse the job anyway.
int64_t own_subdivisions(const Path& file, Options options, DeviceContext& context) {
  // A pipe can be read only once, and that is for the preflight.
  if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) return 1;
  options.warn = Options().warn;  // the preflight reads the model again, and says all that there is to say
  try {
    Model model = read_model(file, options);
    const std::optional<int64_t> shareable = shareable_subdivisions(model.recipe, context.ranks);
    if (!shareable) return 1;
    model = with_subdivisions(model, *shareable);
    context.measure(fixed_host_bytes(model, training_step(model, context.target)));
    return floor_within(model, context) ? 1 : subdivisions_within(model, context).value_or(1);
  } catch (const InputError&) {
    return 1;
  }
}

}  // namespace

std::optional<int64_t> shareable_subdivisions(const Recipe& recipe, int ranks) {
  for (int64_t split = round_up(recipe.subdivisions, ranks); split <= recipe.batch(); split += ranks) {
    if (recipe.batch() % split == 0) return split;
  }
  return std::nullopt;
}

void check_ranks_divide(const Recipe& recipe, int ranks) {
  if (recipe.subdivisions % ranks == 0) return;
  const int64_t raised = round_up(recipe.subdivisions, ranks);
  int64_t fewer = ranks;
  while (recipe.subdivisions % fewer != 0) --fewer;

  std::string mend;
  if (const auto split = shareable_subdivisions(recipe, ranks)) {
    mend +=
        fmt::format("--set subdivisions={} keeps the batch; any batch norm then sees {} images at once, not {}.\n  ",
                    *split, recipe.batch() / *split, recipe.mini_batch);
  }
  mend += fmt::format(
      "--set batch={} --set subdivisions={} keeps the mini-batch, but makes each iteration larger.\n  With {}, nothing "
      "need change.",
      raised * recipe.mini_batch, raised, fewer == 1 ? "one GPU" : fmt::format("{} GPUs", fewer));
  throw InputError(
      fmt::format("{} ranks cannot share subdivisions={}: each takes whole mini-batches, and as many as the "
                  "others",
                  ranks, recipe.subdivisions),
      mend);
}

Options options_of_rank(Options options, Rank rank) {
  if (!options.gpus.empty() && std::ssize(options.gpus) < rank.local_count) {
    throw InputError(fmt::format("{} ranks run on this machine, but --gpus names only {}", rank.local_count,
                                 fmt::join(options.gpus, ",")),
                     "Name a GPU for each, or leave --gpus out.");
  }
  if (options.gpus.size() > 1 && options.device.find(':') != std::string::npos)
    throw InputError("--device names one GPU, but --gpus several", "Leave out --device.");
  options.gpus = {options.gpus.empty() ? rank.local_index : options.gpus[rank.local_index]};
  options.host_memory = host_budget(options) / rank.local_count;
  if (!rank.leads()) options.warn = options.note = Options().warn;
  return options;
}

DeviceContext team_context(const Options& own, Team& team) {
  DeviceContext context(own);
  const Rank rank = team.rank();
  if (team.from_leader(context.is_cpu()) != context.is_cpu()) {
    throw InputError(fmt::format("rank {} has {}, unlike the first", rank.index, context.is_cpu() ? "no GPU" : "a GPU"),
                     "Run `snugnet doctor` on both machines.");
  }
  if (const DataType first = team.from_leader(context.target.precision); first != context.target.precision) {
    throw InputError(fmt::format("rank {} would train in {}, but the first in {}", rank.index,
                                 name_of(context.target.precision), name_of(first)),
                     "Pass a --precision that all the cards have.");
  }
  context.join(team);
  return context;
}

int64_t agree_on_subdivisions(const Path& model, const Options& own, DeviceContext& context) {
  const bool chooses = context.ranks > 1 && wants_auto_subdivisions(own);
  auto most = static_cast<float>(chooses ? own_subdivisions(model, own, context) : 1);
  context.team->all_reduce({&most, 1}, ReduceOp::max);
  return static_cast<int64_t>(most);
}

uint64_t fingerprint_of(const TrainRequest& request, const Options& options, const Preflight& ready) {
  std::string job = ready.source.text;
  for (const auto& [key, value] : options.overrides) job += fmt::format("\n{}={}", key, value);
  job += fmt::format("\n{} {} {}", ready.model->recipe.subdivisions, ready.data->training()->size(),
                     request.ignore_orientation);
  return std::hash<std::string>()(job);
}

TrainResult follow(const TrainRequest& request, const Options& own, DeviceContext context) {
  Team& team = *context.team;
  const Rank rank = team.rank();
  const Briefing briefing = team.from_leader(Briefing{});
  const TrainRequest quiet = {.data = request.data,
                              .model = request.model,
                              .allow_missing_labels = request.allow_missing_labels,
                              .validate = false,
                              .skip_bad_images = request.skip_bad_images,
                              .ignore_orientation = request.ignore_orientation};
  const Preflight ready(quiet, own, Preflight::Purpose::following, std::move(context));
  if (fingerprint_of(request, own, ready) != briefing.job) {
    throw InputError(fmt::format("rank {} has another model, schedule or training set than the first", rank.index),
                     "Give every machine the same files and options.");
  }
  Job& job = *ready.job;
  Executor& executor = job.start();
  const LoaderPlan loader = job.loader(briefing.largest_image_bytes);
  if (request.on_start) request.on_start(job.forecast());
  share_weights(executor, team);

  Workers workers(loader.threads);
  const std::unique_ptr<SampleSource> samples = ready.data->samples(*ready.model, briefing.seed, loader.cache_bytes);
  Trainer trainer(executor, *ready.model, *samples, workers,
                  {briefing.seed, briefing.iterations_done, std::nullopt, briefing.updates_done, &team});
  int64_t iteration = briefing.iterations_done;
  while (const auto next_stop = team.from_leader<int64_t>(0))
    iteration = trainer.run_until(next_stop, [](const IterationResult&) {});
  return {.device = job.forecast().device,
          .precision = job.forecast().precision,
          .seed = briefing.seed,
          .iterations = iteration,
          .allocated_bytes = job.forecast().allocated_bytes,
          .device_bytes = job.measure(),
          .rank = rank.index,
          .ranks = rank.count};
}

}  // namespace snugnet
