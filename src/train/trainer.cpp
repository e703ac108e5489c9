#include "train/trainer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace snugnet {

Trainer::Trainer(Executor& executor, const Model& model, const SampleSource& samples, Workers& workers,
                 const Settings& settings)
    : executor_(executor),
      model_(model),
      samples_(samples),
      workers_(workers),
      settings_(settings),
      rank_(settings.team != nullptr ? settings.team->rank() : Rank{}),
      per_iteration_(model.recipe.subdivisions / rank_.count),
      next_(settings.iterations_done * per_iteration_) {
  for (Slot& slot : slots_) {
    slot.memory = executor.allocate_staging(slot_bytes(executor.step()));
    slot.done = executor.backend().make_fence();
  }
  for (int ahead = 0; ahead < staging_slots; ++ahead) draw(next_ + ahead);
}

Trainer::~Trainer() {
  for (const Slot& slot : slots_) {
    if (slot.drawn.valid()) slot.drawn.wait();
  }
}

SampleSlot Trainer::Slot::sample(int64_t image) const {
  const auto bytes = static_cast<size_t>(values_in(pass->images.shape));
  const auto length = static_cast<size_t>(pass->targets.pitch);
  SampleSlot own = {pass->images.shape, {images() + image * bytes, bytes}};
  if (pass->targets.type == DataType::fp32) {
    own.values = {reinterpret_cast<float*>(targets()) + image * length, length};
  } else {
    own.boxes = {reinterpret_cast<TargetBox*>(targets() + image * length), length / sizeof(TargetBox)};
  }
  return own;
}

void Trainer::draw(int64_t mini_batch) {
  const Recipe& recipe = model_.recipe;
  const int64_t iteration = mini_batch / per_iteration_ + 1;
  const int64_t first_image = (mini_batch % per_iteration_ * rank_.count + rank_.index) * recipe.mini_batch;
  const Size size =
      settings_.fixed_size.value_or(recipe.training_size(model_.network.input.size(), iteration, settings_.seed));
  Slot& slot = slot_of(mini_batch);
  slot.pass = &executor_.step().pass_for(size, iteration);
  slot.header() = {
      recipe.scalars_at(iteration, first_image, settings_.seed, settings_.iterations_done - settings_.updates_done), 0};
  slot.drawn = workers_.for_each(recipe.mini_batch, [this, &slot, iteration, first_image](int64_t image) {
    samples_.draw(iteration, first_image + image, slot.sample(image));
  });
}

void Trainer::submit(int64_t mini_batch) {
  Slot& slot = slot_of(mini_batch);
  const TrainingPass& pass = *slot.pass;
  slot.drawn.get();
  executor_.upload_early(pass.images, slot.images());
  executor_.upload(executor_.step().scalars, &slot.header().scalars);
  executor_.upload(pass.targets, slot.targets());
  const bool all_reduces = ends_iteration(mini_batch) && settings_.team != nullptr;
  all_reduces ? executor_.run_shared(pass.learn) : executor_.run(pass.learn);
  executor_.download(pass.loss, &slot.header().loss);
  if (ends_iteration(mini_batch)) executor_.run(pass.update);
  slot.done->record();
}

std::optional<IterationResult> Trainer::retire(int64_t mini_batch) {
  Slot& slot = slot_of(mini_batch);
  slot.done->wait();
  const auto [scalars, loss] = slot.header();
  const Size size = slot.pass->size;
  draw(mini_batch + staging_slots);
  loss_sum_ += loss;
  if (!ends_iteration(mini_batch)) return std::nullopt;
  if (settings_.team != nullptr) loss_sum_ = settings_.team->sum(loss_sum_);
  if (!std::isfinite(loss_sum_) && rank_.leads()) {
    throw Error(
        fmt::format("the loss at iteration {} is not a finite number, so training has diverged", scalars.iteration),
        "Lower learning_rate or raise burn_in. Checkpoints from before are untouched.");
  }
  const double mean_loss = std::exchange(loss_sum_, 0) / static_cast<double>(model_.recipe.batch());
  return IterationResult{scalars.iteration, mean_loss, scalars.learning_rate, size};
}

bool Trainer::stops(const std::function<bool()>& should_stop) const {
  const bool asked = should_stop && should_stop();
  return settings_.team != nullptr ? settings_.team->from_leader(asked) : asked;
}

int64_t Trainer::run_until(int64_t last, const std::function<void(const IterationResult&)>& on_iteration,
                           const std::function<bool()>& should_stop) {
  int64_t end = last * per_iteration_;
  if (next_ < end) submit(next_);
  for (; next_ < end; ++next_) {
    if (ends_iteration(next_) && stops(should_stop)) end = next_ + 1;
    if (next_ + 1 < end) submit(next_ + 1);
    if (const auto result = retire(next_)) on_iteration(*result);
  }
  return next_ / per_iteration_;
}

}  // namespace snugnet
