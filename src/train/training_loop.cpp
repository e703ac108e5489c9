#include "train/training_loop.hpp"

#include "train/meter.hpp"

namespace snugnet {

TrainingLoop::Outcome TrainingLoop::run() const {
  const Checkpoints& checkpoints = *ready.checkpoints;
  const int64_t last = ready.model->recipe.schedule.iterations;
  History& history = keeper.history();
  Meter meter(ready.model->recipe, ready.data->training()->size(), history.inherited());
  int64_t iteration = ready.start.iterations_done;

  keeper.catch_up();
  if (keeper.validates_again()) validation.run(iteration, keeper, true);
  std::optional<Path> stop_file;
  while (iteration < last && !stop_file) {
    const Bytes device_bytes = ready.job->measure();
    meter.resume();
    const auto on_iteration = [&](const IterationResult& result) {
      history.add(meter.add(result, device_bytes));
      if (request.on_iteration) request.on_iteration(meter.latest());
      keeper.writer().poll();
    };
    const int64_t next_stop = checkpoints.next_stop(iteration);
    if (team != nullptr) team->from_leader(next_stop);
    iteration = trainer.run_until(next_stop, on_iteration, request.should_stop);
    stop_file = keeper.save(iteration, iteration < last && request.should_stop && request.should_stop());
    if (!stop_file && checkpoints.validation_due(iteration)) validation.run(iteration, keeper, false);
    history.draw_charts(false);
  }
  keeper.writer().finish();
  history.flush_metrics();
  history.draw_charts(true);
  if (team != nullptr) team->from_leader<int64_t>(0);
  return {iteration, stop_file, meter.first_loss(), meter.latest()};
}

}  // namespace snugnet
