#include "job/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/workers.hpp"
#include "graph/weights.hpp"
#include "job/advice.hpp"
#include "job/plan_description.hpp"
#include "job/rank_shares.hpp"
#include "job/setting_search.hpp"
#include "job/what_fits.hpp"
#include "step/data_parallel.hpp"

namespace snugnet {

Job::Job(Model model, DeviceContext context) : model_(std::move(model)), context_(std::move(context)) {}

Job Job::for_training(Model model, DeviceContext context, const Agreement& agree) {
  Job job(std::move(model), std::move(context));
  job.settle_subdivisions(agree);
  job.make_plan();
  return job;
}

Job Job::for_inference(Model model, DeviceContext context, int64_t most_images) {
  Job job(std::move(model), std::move(context));
  for (int64_t images = most_images; images > 0; images /= 2) {
    job.inference_images_ = images;
    job.lower();
    if (job.fitting_->fastest_bytes() <= job.context_.budget) break;
  }
  job.make_plan();
  return job;
}

void Job::settle_subdivisions(const Agreement& agree) {
  const Recipe& recipe = model_.recipe;
  const bool may_raise = context_.settings.auto_subdivisions;
  const int64_t written = recipe.subdivisions;
  if (may_raise) model_ = with_subdivisions(model_, shareable_subdivisions(recipe, context_.ranks).value_or(written));
  check_ranks_divide(recipe, context_.ranks);
  lower();

  int64_t needed = recipe.subdivisions;
  if (may_raise && fitting_->untiled_floor_bytes() > context_.budget)
    needed = subdivisions_within(model_, context_, &Fitting::untiled_floor_bytes).value_or(needed);
  if (agree) needed = agree(needed);
  // A rank that was given another batch keeps it, and is refused for that later.
  if (may_raise && needed != recipe.subdivisions && recipe.batch() % needed == 0) {
    model_ = with_subdivisions(model_, needed);
    lower();
  }
  if (recipe.subdivisions == written) return;
  warn(fmt::format("subdivisions={} is the least that fits{}, so {} sees mini-batches of {}", recipe.subdivisions,
                   fitting_->floor_bytes() < fitting_->untiled_floor_bytes() ? " without tiles" : "",
                   uses_batch_norm(model_.network) ? "batch norm" : "the model", recipe.mini_batch));
}

Step Job::make_step(const Target& target) const {
  if (inference_images_ > 0) return inference_step(model_.network, inference_images_, target);
  const bool leads = context_.team == nullptr || context_.team->rank().leads();
  return data_parallel_step(training_step(model_, target), context_.ranks, leads);
}

void Job::lower() {
  Steps steps(context_.target, [&](const Target& target) { return make_step(target); });
  context_.settle_budget(fixed_host_bytes(model_, steps.fused));
  fitting_ = std::make_unique<Fitting>(std::move(steps), context_);
}

void Job::make_plan() {
  plan_ = fitting_->plan(context_.budget);
  forecast_ = describe_plan(model_, context_.device_model->device(), *fitting_, plan_, context_.budget);
  forecast_.ranks = context_.ranks;
  forecast_.host_fits = forecast_.host_bytes <= context_.host_capacity.value_or(forecast_.host_bytes);
  forecast_.fits &= forecast_.host_fits;
  if (!forecast_.fits) forecast_.advice = advise(model_, context_, *fitting_, forecast_);
}

void Job::require_fit() const {
  if (forecast_.fits) return;
  throw DoesNotFit(forecast_.host_fits ? fmt::format("this job does not fit in {} on {}", format_bytes(context_.budget),
                                                     forecast_.device)
                                       : "this job does not fit in the computer's own memory",
                   forecast_.advice);
}

LoaderPlan Job::loader(Bytes image_bytes) const {
  const Bytes taken = forecast_.host_bytes + (context_.uses_host_memory() ? forecast_.allocated_bytes : 0);
  const int64_t cores = divide_up(usable_cores(), context_.sharers());
  return plan_loader(context_.host_capacity.value_or(0) - taken, image_bytes,
                     {cores, context_.settings.host_budget() - forecast_.offloaded_bytes});
}

Backend& Job::backend() const {
  if (context_.backend != nullptr) return *context_.backend;
  throw InputError("a card from the catalogue can only be planned for", "Leave out --card.");
}

void Job::yield_to_others() {
  const Bytes needed = forecast_.device_bytes_high;
  if (backend().capacity_bytes() >= needed) return;
  context_.settle_budget(0);
  make_plan();
  if (!forecast_.fits) return;
  warn(fmt::format("other processes have taken memory since the plan for {} was made; planning again for {}",
                   format_bytes(needed), format_bytes(context_.budget)));
}

void Job::give_up_offloading(const NoPinnedMemory& refusal) {
  context_.most_offloaded = 0;
  lower();
  make_plan();
  if (forecast_.fits) return warn(fmt::format("{}; planning again without offloading", refusal.what()));
  throw DoesNotFit(fmt::format("{}, and without offloading the job does not fit in {}", refusal.what(),
                               format_bytes(context_.budget)),
                   forecast_.advice + "\n  A lower --host-memory may be pinned, and still be enough.");
}

void Job::warn_of_fallbacks() const {
  std::set<int> layers;
  for (const Routine& routine : plan_.step.routines) {
    for (const Call& call : routine.calls) {
      if (holds_alternative<kernel::Convolve>(call.kernel) && backend().engines(call.kernel).front().fallback)
        layers.insert(call.layer);
    }
  }
  if (layers.empty()) return;
  warn(fmt::format(
      "a much slower fallback kernel does the convolutions of {}{}, for want of a cuDNN engine. Another --precision, a "
      "smaller size or a newer cuDNN may have one",
      model_.network.describe(*layers.begin()),
      layers.size() > 1 ? fmt::format(" and {} more", layers.size() - 1) : ""));
}

bool Job::rehearse() {
  require_fit();
  try {
    executor_ = std::make_unique<Executor>(backend(), std::move(plan_), context_.settings.warn);
  } catch (const NoPinnedMemory& refusal) {
    give_up_offloading(refusal);
    executor_ = std::make_unique<Executor>(backend(), std::move(plan_), context_.settings.warn);
  }
  if (context_.team != nullptr) executor_->prepare_sharing();
  executor_->rehearse();
  const bool passes_budget = backend().used_bytes() > context_.budget;
  return !(context_.team != nullptr ? context_.team->any(passes_budget) : passes_budget);
}

Executor& Job::start() {
  require_fit();
  if (backend().estimates_use()) warn(no_figure_for_each_process);
  if (context_.settings.memory > context_.capacity && forecast_.slowdown > 1) {
    warn(fmt::format("--memory allows {}, but only {} are free, so the job is slower than it could be",
                     format_bytes(*context_.settings.memory), format_bytes(context_.capacity)));
  }
  yield_to_others();
  warn_of_fallbacks();
  if (rehearse()) return *executor_;
  // Some driver or engine has taken more than any that we know. It is loaded now, so a second forecast counts it.
  warn(fmt::format("the rehearsal took {}, more than was forecast; planning again for {}", format_bytes(measure()),
                   format_bytes(context_.budget)));
  executor_.reset();
  fitting_->measure_overhead();
  make_plan();
  if (rehearse()) return *executor_;
  throw DoesNotFit(
      fmt::format("the driver takes more than was forecast, so the job passes its {}", format_bytes(context_.budget)),
      "In a container, another process that grows meanwhile can look the same. If not that, raise --memory, and please "
      "report this with the name of the card.");
}

Bytes Job::measure() { return most_measured_ = std::max(most_measured_, backend().used_bytes()); }

}  // namespace snugnet
