#include "job/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/inputs.hpp"
#include "base/workers.hpp"
#include "cards/card_costs.hpp"
#include "job/advice.hpp"
#include "job/plan_description.hpp"
#include "step/data_parallel.hpp"
#include "train/ranks.hpp"

namespace snugnet {

Job::Job(const Model& model, const Options& options, std::optional<DeviceContext> context)
    : model_(model),
      warn_(options.warn),
      host_budget_(host_budget(options)),
      context_(context ? std::move(*context) : DeviceContext(options)) {}

Job Job::for_training(Model& model, const Options& options, std::optional<DeviceContext> context) {
  Job job(model, options, std::move(context));
  const int ranks = job.context_.ranks;
  const int64_t written = model.recipe.subdivisions;
  if (wants_auto_subdivisions(options)) {
    const int64_t shareable = shareable_subdivisions(model.recipe, ranks).value_or(written);
    model = with_subdivisions(model, std::max(shareable, job.context_.agreed_subdivisions));
  }
  check_ranks_divide(model.recipe, ranks);
  const bool leads = job.context_.team == nullptr || job.context_.team->rank().leads();
  const auto step = [&model, target = job.context_.target, ranks, leads] {
    return data_parallel_step(training_step(model, target), ranks, leads);
  };
  job.price(step);
  if (wants_auto_subdivisions(options) && job.fitting_->floor_bytes() > job.context_.budget) {
    if (const auto subdivisions = subdivisions_within(model, job.context_)) {
      model = with_subdivisions(model, *subdivisions);
      job.price(step);
    }
  }
  if (model.recipe.subdivisions != written) {
    options.warn(fmt::format("subdivisions={} is the least that fits, so {} sees mini-batches of {}",
                             model.recipe.subdivisions, uses_batch_norm(model.network) ? "batch norm" : "the model",
                             model.recipe.mini_batch));
  }
  job.fit();
  return job;
}

Job Job::for_inference(const Model& model, int64_t most_images, const Options& options,
                       std::optional<DeviceContext> context) {
  Job job(model, options, std::move(context));
  for (int64_t images = most_images; images > 0; images /= 2) {
    job.price([&model, images, target = job.context_.target] { return inference_step(model.network, images, target); });
    if (job.fitting_->fastest_bytes() <= job.context_.budget) break;
  }
  job.fit();
  return job;
}

void Job::price(std::function<Step()> make_step) {
  make_step_ = std::move(make_step);
  Step step = make_step_();
  context_.measure(fixed_host_bytes(model_, step));
  fitting_ = std::make_unique<Fitting>(std::move(step), context_);
}

void Job::fit() {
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
                     {cores, host_budget_ - forecast_.offloaded_bytes});
}

Backend& Job::backend() const {
  if (Backend* backend = context_.backend()) return *backend;
  throw InputError("a card from the catalogue can only be planned for", "Leave out --card.");
}

void Job::yield_to_others() {
  const Bytes needed = forecast_.device_bytes_high;
  if (backend().capacity_bytes() >= needed) return;
  context_.measure(0);
  fit();
  if (!forecast_.fits) return;
  warn_(fmt::format("other processes have taken memory since the plan for {} was made; planning again for {}",
                    format_bytes(needed), format_bytes(context_.budget)));
}

void Job::give_up_offloading(const NoPinnedMemory& refusal) {
  context_.most_offloaded = 0;
  price(make_step_);
  fit();
  if (forecast_.fits) return warn_(fmt::format("{}; planning again without offloading", refusal.what()));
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
  warn_(fmt::format(
      "a much slower fallback kernel does the convolutions of {}{}, for want of a cuDNN engine. Another --precision, a "
      "smaller size or a newer cuDNN may have one",
      model_.network.describe(*layers.begin()),
      layers.size() > 1 ? fmt::format(" and {} more", layers.size() - 1) : ""));
}

bool Job::rehearse() {
  require_fit();
  try {
    executor_ = std::make_unique<Executor>(backend(), std::move(plan_), warn_);
  } catch (const NoPinnedMemory& refusal) {
    give_up_offloading(refusal);
    executor_ = std::make_unique<Executor>(backend(), std::move(plan_), warn_);
  }
  if (context_.team != nullptr) executor_->prepare_sharing();
  executor_->rehearse();
  const bool passes_budget = backend().used_bytes() > context_.budget;
  return !(context_.team != nullptr ? context_.team->any(passes_budget) : passes_budget);
}

Executor& Job::start() {
  require_fit();
  if (backend().estimates_use()) warn_(no_figure_for_each_process);
  if (context_.asked > context_.capacity && forecast_.slowdown > 1) {
    warn_(fmt::format("--memory allows {}, but only {} are free, so the job is slower than it could be",
                      format_bytes(*context_.asked), format_bytes(context_.capacity)));
  }
  yield_to_others();
  warn_of_fallbacks();
  if (rehearse()) return *executor_;
  // Some driver or engine has taken more than any that we know. It is loaded now, so a second forecast counts it.
  warn_(fmt::format("the rehearsal took {}, more than was forecast; planning again for {}", format_bytes(measure()),
                    format_bytes(context_.budget)));
  executor_.reset();
  fitting_->measure_overhead();
  fit();
  if (rehearse()) return *executor_;
  throw DoesNotFit(
      fmt::format("the driver takes more than was forecast, so the job passes its {}", format_bytes(context_.budget)),
      "In a container, another process that grows meanwhile can look the same. If not that, raise --memory, and please "
      "report this with the name of the card.");
}

Bytes Job::measure() { return most_measured_ = std::max(most_measured_, backend().used_bytes()); }

PlanResult plan(const std::filesystem::path& model_file, const Options& options) {
  Model model = read_model(model_file, options);
  return Job::for_training(model, options).forecast();
}

PlanResult plan_inference(const std::filesystem::path& model_file, const Options& options) {
  const Model model = read_model(model_file, options);
  return Job::for_inference(model, 1, options).forecast();
}

std::vector<CardInfo> cards() {
  std::vector<CardInfo> infos;
  for (const Card& card : card_catalogue()) {
    infos.push_back({card.name, fmt::format("{}.{}", card.capability / 10, card.capability % 10), card.usable_bytes,
                     card.measured, is_supported(card)});
  }
  return infos;
}

}  // namespace snugnet
