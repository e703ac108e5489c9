#include "train/tiny_run.hpp"

#include "formats/darknet/cfg.hpp"
#include "job/job.hpp"
#include "shapes_cfg.hpp"
#include "tasks/detection/shapes.hpp"
#include "train/device_weights.hpp"
#include "train/trainer.hpp"

namespace snugnet {

TinyRun train_tiny_model(DeviceContext context) {
  constexpr int64_t iterations = 20;
  const std::vector<Override> small = {{"width", "64"}, {"height", "64"}, {"batch", "8"}, {"burn_in", "0"}};
  const Model model = parse_darknet_cfg(shapes_cfg, "shapes.cfg", small, context.settings.warn);
  Job job = Job::for_training(model, std::move(context));
  Executor& executor = job.start();
  upload_weights(executor, initial_weights(model.network, 0));

  const GeneratedShapes samples(model.network.classes(), 1, 3, 0);
  Workers workers(1);
  TinyRun run = {.iterations = iterations, .precision = job.forecast().precision};
  Trainer(executor, model, samples, workers, {}).run_until(iterations, [&](const IterationResult& result) {
    (result.iteration == 1 ? run.first_loss : run.loss) = result.loss;
  });
  return run;
}

}  // namespace snugnet
