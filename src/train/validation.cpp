#include "train/validation.hpp"

#include "train/device_weights.hpp"
#include "train/weights_files.hpp"

namespace snugnet {
namespace {

bool vote_due(const Recipe& recipe, int64_t iteration, int64_t training_images) {
  const int64_t period = recipe.framing.voting_epochs;
  const int64_t epochs = (iteration * recipe.batch() + training_images / 2) / training_images;
  return iteration == recipe.schedule.iterations || (period > 0 && epochs % period == 0);
}

}  // namespace

Validation::Validation(const Preflight& ready, const TrainRequest& request, Executor& executor, Workers& workers)
    : ready_(ready), request_(request), executor_(executor), inference_(executor, workers) {}

void Validation::recall_best() {
  const Path file = ready_.folder->weights("best");
  if (!ready_.start.continues || ready_.data->validation() == nullptr || !exists(file)) return;
  upload_weights(executor_, read_whole_weights(file, ready_.model->network));
  best_ = {file, score(false, false)};
}

void Validation::run(int64_t iteration, RunKeeper& keeper, bool again) {
  keeper.writer().check_taken();
  const Recipe& recipe = ready_.model->recipe;
  const bool is_last = iteration == recipe.schedule.iterations;  // and so the one that the run's page shows
  const EvalResult& scores =
      latest_.emplace(score(vote_due(recipe, iteration, ready_.data->training()->size()), is_last));
  const bool is_best = !best_ || scores.fitness() >= best_->validation.fitness();
  if (is_best && (!again || keeper.may_owe_best())) best_ = {keeper.save_best(), scores};
  if (!again || !keeper.history().ended_on_best().has_value()) keeper.history().add(iteration, scores);
  if (request_.on_validation) request_.on_validation(iteration, scores);
}

EvalResult Validation::score(bool votes, bool analyses) {
  return ready_.data->score(inference_, *ready_.model,
                            {.threshold = request_.threshold,
                             .iou_threshold = request_.iou_threshold,
                             .counts_absent_classes = request_.counts_absent_classes,
                             .votes = votes,
                             .analyses = analyses});
}

}  // namespace snugnet
