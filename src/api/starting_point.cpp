#include "api/starting_point.hpp"

#include <fmt/core.h>

#include "api/inputs.hpp"
#include "api/weights_files.hpp"
#include "formats/darknet_weights.hpp"
#include "train/checkpoint_writer.hpp"

namespace snugnet {
namespace {

std::string_view length_keys(const Schedule& schedule) {
  return schedule.epochs > 0 ? "epochs or max_batches" : "max_batches";
}

bool same_file(const Path& one, const Path& other) {
  std::error_code absent;
  return equivalent(one, other, absent);
}

/// A resumed run may be complete, as it may have been killed just before it could say so.
int64_t iterations_done(const Path& file, const Weights& weights, const Recipe& recipe, bool resumes) {
  const uint64_t done = weights.images_seen / recipe.batch();
  const auto end = static_cast<uint64_t>(recipe.schedule.iterations);
  if (done < end || (resumes && done == end)) return static_cast<int64_t>(done);
  const std::string_view keys = length_keys(recipe.schedule);
  throw InputError(
      {file.string()}, fmt::format("these weights have had {} iterations, and the run ends at {}", done, end),
      resumes ? fmt::format("Raise {} to go on.", keys)
              : fmt::format("Add --clear to start the schedule afresh from them, or raise {} to go on.", keys));
}

void take_saved_state(const Path& file, bool own, const Options& options, const Model& model, StartingPoint& start) {
  const Method method = model.recipe.optimiser.method;
  std::optional<TrainingState> saved = read_state_beside(file, model.network, start.weights, own, options.warn);
  if (!saved) {
    if (method != Method::sgd)
      options.warn("these weights come with no state of the optimiser, so its steps are as large as in a new run");
    return;
  }
  start.state = std::move(*saved);
  start.state.seed = options.seed.value_or(start.state.seed);
  if (start.state.method == method) return;
  options.warn("the checkpoint was trained with another optimiser, so this one starts afresh");
  start.state = {.method = method, .seed = start.state.seed, .average = std::move(start.state.average)};
}

}  // namespace

StartingPoint find_starting_point(const TrainRequest& request, const Options& options, const Model& model,
                                  const Checkpoints& checkpoints) {
  const auto& [network, recipe] = model;
  const uint64_t seed = choose_seed(options);
  const Path last = checkpoints.file("last");
  const bool resumes = request.resume && exists(last);
  StartingPoint start = {initial_weights(network, seed), {recipe.optimiser.method, seed}, 0, resumes, exists(last)};
  const std::optional<Path> file = resumes ? last : request.weights;
  if (!file) return start;

  const int loaded = resumes ? read_darknet_weights(*file, network, start.weights)
                             : read_starting_weights(*file, network, request.fine_tune, start.weights);
  if ((request.clear || request.fine_tune) && !resumes) start.weights.images_seen = 0;
  start.iterations_done = iterations_done(*file, start.weights, recipe, resumes);
  if (start.iterations_done > 0) {
    const bool is_last = same_file(*file, last);
    start.continues = same_file(absolute(*file).parent_path(), last.parent_path());
    start.spares_last &= !is_last;
    take_saved_state(*file, is_last && checkpoints.is_claimed(), options, model, start);
  }
  if (!request.on_note) return start;
  request.on_note(
      start.iterations_done == recipe.schedule.iterations
          ? fmt::format("the run of {} is complete; raise {} to go on", file->string(), length_keys(recipe.schedule))
          : fmt::format("loaded {} of {} layers{} from {}; starting at iteration {}", loaded, network.layer_count(),
                        start.state.updates > 0 ? " and the optimiser's state" : "", file->string(),
                        start.iterations_done + 1));
  return start;
}

}  // namespace snugnet
