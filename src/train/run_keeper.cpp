#include "train/run_keeper.hpp"

#include <fmt/core.h>

#include "base/output.hpp"
#include "base/text.hpp"
#include "formats/darknet/weights.hpp"
#include "train/run_curves.hpp"
#include "train/run_identity.hpp"
#include "train/saved_states.hpp"

namespace snugnet {
namespace {

RunRecord record_at_start(const Preflight& ready) {
  RunRecord record = record_of(ready.source, ready.model->recipe, *ready.data);
  record.iteration = ready.start.iterations_done;
  return record;
}

}  // namespace

RunKeeper::RunKeeper(Preflight& ready, Executor& executor, const TrainRequest& request, const RunSettings& settings)
    : ready_(ready),
      folder_(*ready.folder),
      checkpoints_(*ready.checkpoints),
      request_(request),
      settings_(settings),
      updates_at_start_(ready.start.state.updates),
      has_average_(std::ranges::any_of(ready.start.state.average,
                                       [](const std::vector<float>& values) { return !values.empty(); })),
      validates_again_(checkpoints_.validation_due(ready.start.iterations_done) &&
                       (ready.start.in_place() || ready.iterations_ahead() == 0)),
      has_last_(ready.start.in_place()),
      history_(folder_.metrics(), request.charts, *ready.model,
               {ready.start.continues ? ready.start.iterations_done : 0, ready.start.displaces}, settings.warn),
      writer_(ready.model->network, executor, std::move(ready.start.weights), std::move(ready.start.state),
              record_at_start(ready), request.on_save) {
  if (!ready.start.displaces) take_over_folder();
}

void RunKeeper::catch_up() {
  const int64_t iteration = ready_.start.iterations_done;
  const bool is_complete = ready_.iterations_ahead() == 0;
  if (!ready_.start.in_place()) {
    if (is_complete) save(iteration, false);
    return;
  }
  const auto lags = [&](std::string_view tag) {
    return images_seen_by(folder_.weights(tag)) != images_seen_by(folder_.weights("last"));
  };
  if (is_complete && has_average_ && checkpoints_.averages(iteration) && lags("ema"))
    writer_.save_average(folder_.weights("ema"));
  for (const std::string& tag : checkpoints_.tags_due(iteration)) {
    if (tag == "final" ? lags(tag) : !exists(folder_.weights(tag))) writer_.save(folder_.weights(tag));
  }
}

bool RunKeeper::may_owe_best() const {
  // Without a record, the model that is scoring the weights may not be theirs.
  return (ready_.start.has_record || !exists(folder_.weights("best"))) && history_.ended_on_best().value_or(true);
}

std::optional<Path> RunKeeper::save(int64_t iteration, bool stopping) {
  history_.flush_metrics();
  writer_.take(iteration, updates_at_start_ + iteration - ready_.start.iterations_done);
  if (stopping && !owns_folder_) {
    const Path file = folder_.stopped_weights();
    writer_.save_with_optimiser(file);
    return file;
  }
  if (!stopping && !checkpoints_.anything_due(iteration)) return std::nullopt;
  if (!owns_folder_) {
    writer_.check_taken();  // a run that has diverged displaces nothing
    take_over_folder();
  }
  // A run that has gone on beyond its end is about to replace the weights that its page shows.
  const bool is_end = iteration == ready_.model->recipe.schedule.iterations;
  if (std::error_code absent; is_end && is_regular_file(folder_.report(), absent)) remove(folder_.report(), absent);
  // `_last` comes first, so that other weights without it can only be an earlier run's.
  if (!has_last_ || stopping || checkpoints_.last_due(iteration)) {
    writer_.save_with_optimiser(folder_.weights("last"));
    if (checkpoints_.averages(iteration)) writer_.save_average(folder_.weights("ema"));
  }
  if (!std::exchange(has_last_, true)) {
    writer_.finish();
    folder_.mark_unsaved(false);
  }
  for (const std::string& tag : checkpoints_.tags_due(iteration)) writer_.save(folder_.weights(tag));
  return stopping ? std::optional(folder_.weights("last")) : std::nullopt;
}

Path RunKeeper::save_best() {
  writer_.save(folder_.weights("best"));
  return folder_.weights("best");
}

std::optional<Path> RunKeeper::save_report(const std::optional<EvalResult>& scores) const {
  const Path file = folder_.report();
  if (std::error_code absent; ready_.iterations_ahead() == 0 && is_regular_file(file, absent)) return file;
  try {
    write_file(file, as_html(ScoresPage{.weights = folder_.weights("final").filename(),
                                        .model = ready_.source.name,
                                        .data = request_.data,
                                        .iteration = ready_.model->recipe.schedule.iterations,
                                        .run = read_run_curves(folder_.metrics(), ready_.data->task().traits),
                                        .scores = scores}));
    return file;
  } catch (const std::exception& error) {
    settings_.warn(fmt::format("the run has no report: {}", error.what()));
    return std::nullopt;
  }
}

void RunKeeper::take_over_folder() {
  const StartingPoint& start = ready_.start;
  if (start.displaces) {
    const std::string tag = folder_.tag_of(request_.weights.value_or("")).value_or("");
    const Path moved = earlier_run_.emplace(folder_.move_aside());
    settings_.note(fmt::format("moved the files of the earlier run to {}", moved.string()));
    for (const Path& chart : request_.charts) {
      if (is_regular_file(chart)) copy_whole_file(chart, moved / chart.filename());
    }
    if (start.continues) copy_back(folder_.weights("best"), moved);
    // So that the same command line works again, WEIGHTS stay unless this run has a use for their name.
    const std::optional<int64_t> number = parse_integer(tag);
    if (number && (*number <= start.iterations_done || *number > ready_.model->recipe.schedule.iterations))
      copy_back(folder_.weights(tag), moved);
  }
  owns_folder_ = true;
  folder_.mark_unsaved(!has_last_);
  const DataSets& data = *ready_.data;
  if (data.run_keeps_names() && !(start.in_place() && exists(folder_.names())))
    write_names(folder_.names(), data.file().names);
  history_.open();
}

void RunKeeper::copy_back(const Path& weights, const Path& from) const {
  for (const Path& file : {state_beside(weights), weights}) {
    if (exists(from / file.filename())) copy_whole_file(from / file.filename(), file);
  }
}

}  // namespace snugnet
