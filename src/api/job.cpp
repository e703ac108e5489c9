#include "api/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/inputs.hpp"
#include "train/detector.hpp"
#include "train/trainer.hpp"

namespace snugnet {
namespace {

/// Left alone when no budget is given, for the desktop and the driver.
constexpr Bytes margin = 128 * mebibyte;

/// A layer such as a pool is large only because of the filters before it.
int source_of_channels(const Network& network, int layer) {
  const Layer& own = network.layers[layer];
  const bool inherits = !holds_alternative<Convolution>(own.operation) && own.inputs.size() == 1;
  return inherits && own.inputs.front() != network_input ? source_of_channels(network, own.inputs.front()) : layer;
}

std::vector<MemoryPart> parts_of(const Plan& plan, MemoryUse use, Bytes device_bytes) {
  return {{"weights", use.by_role[Role::weights]},     {"optimiser", use.by_role[Role::optimiser]},
          {"input", use.by_role[Role::input]},         {"activations", use.by_role[Role::activation]},
          {"gradients", use.by_role[Role::gradient]},  {"workspace", use.by_role[Role::workspace]},
          {"gaps", plan.arena_bytes - use.live_bytes}, {"context", device_bytes - plan.arena_bytes}};
}

Bytes host_bytes(const Network& network, const Step& step) {
  Bytes weights = 0;
  for (const WeightCounts& counts : weight_counts(network))
    weights += counts.stored() * static_cast<Bytes>(sizeof(float));
  return 2 * weights + Trainer::staging_bytes(step) + Detector::staging_bytes(step);  // a file being saved is a copy
}

}  // namespace

Job::Job(const Model& model, const Options& options)
    : model_(model),
      backend_(choose_backend(options)),
      target_(backend_->target(choose_precision(options, backend_->device()))),
      available_(backend_->used_bytes() + backend_->free_bytes()) {
  const Device device = backend_->device();
  const Size largest = model.recipe.training_sizes(model.network.input.size()).back();
  forecast_ = {.device = device.id,
               .device_name = device.name,
               .precision = std::string(name_of(target_.precision)),
               .layers = model.network.layer_count(),
               .parameters = parameter_count(model.network),
               .batch = model.recipe.batch(),
               .subdivisions = model.recipe.subdivisions,
               .width = largest.width,
               .height = largest.height,
               .budget_bytes = options.memory.value_or(std::max<Bytes>(available_ - margin, 0))};
}

Job Job::for_training(const Model& model, const Options& options) {
  Job job(model, options);
  if (!job.adopt(training_step(model, job.target_))) job.forecast_.advice = job.advise(job.forecast_.budget_bytes);
  return job;
}

Job Job::for_inference(const Model& model, int64_t most_images, const Options& options) {
  Job job(model, options);
  for (int64_t images = most_images; images > 0; images /= 2) {
    if (job.adopt(inference_step(model.network, images, job.target_))) return job;
  }
  job.forecast_.advice = job.advise(job.forecast_.budget_bytes);
  return job;
}

bool Job::adopt(Step step) {
  plan_ = make_plan(std::move(step), *backend_);
  const MemoryUse use = memory_use(plan_);
  const Footprint footprint = backend_->footprint(plan_);
  forecast_.device_bytes = footprint.likely;
  forecast_.device_bytes_high = footprint.most;
  forecast_.floor_bytes = footprint.most;
  forecast_.fits = footprint.most <= forecast_.budget_bytes;
  forecast_.allocated_bytes = plan_.arena_bytes;
  forecast_.unplanned_bytes = use.unplanned_bytes;
  forecast_.host_bytes = host_bytes(model_.network, plan_.step);
  forecast_.parts = parts_of(plan_, use, footprint.likely);
  return forecast_.fits;
}

std::optional<int64_t> Job::subdivisions_within(Bytes limit) const {
  Model smaller = model_;
  const int64_t batch = model_.recipe.batch();
  for (int64_t subdivisions = model_.recipe.subdivisions + 1; subdivisions <= batch; ++subdivisions) {
    // Memory falls no faster than the mini-batch, which rules most out without planning them.
    if (batch % subdivisions != 0 || plan_.arena_bytes / subdivisions * model_.recipe.subdivisions > limit) continue;
    smaller.recipe.subdivisions = subdivisions;
    smaller.recipe.mini_batch = batch / subdivisions;
    if (backend_->footprint(make_plan(training_step(smaller, target_), *backend_)).most <= limit) return subdivisions;
  }
  return std::nullopt;
}

std::string Job::advise(Bytes limit) const {
  const MemoryUse use = memory_use(plan_);
  std::string advice;
  if (use.largest_layer != no_layer) {
    const int source = source_of_channels(model_.network, use.largest_layer);
    advice = fmt::format("The largest share, {}, is due to {} at {}.\n  ", format_bytes(use.largest_layer_bytes),
                         model_.network.describe(source), model_.network.layers[source].origin.text());
  }
  if (forecast_.floor_bytes <= available_) {
    advice += fmt::format("--memory {}MiB would do. ", divide_up(forecast_.floor_bytes, mebibyte));
  }
  const auto subdivisions = plan_.step.training.empty() ? std::nullopt : subdivisions_within(limit);
  if (!subdivisions) return advice + "To need less, lower width and height, or that layer's filters.";
  return advice + fmt::format(
                      "--set subdivisions={} fits, but batch norm then sees mini-batches of {} rather than {}, "
                      "which changes the result.",
                      *subdivisions, model_.recipe.batch() / *subdivisions, model_.recipe.mini_batch);
}

void Job::require_fit() const {
  const std::string need = format_bytes(forecast_.floor_bytes);
  if (!forecast_.fits) {
    throw DoesNotFit(fmt::format("this job needs {} on {}, but may have only {}", need, forecast_.device,
                                 format_bytes(forecast_.budget_bytes)),
                     forecast_.advice);
  }
  if (forecast_.floor_bytes > available_) {
    throw DoesNotFit(
        fmt::format("this job needs {}, but {} has only {} free", need, forecast_.device, format_bytes(available_)),
        advise(available_));
  }
}

Executor& Job::start() {
  require_fit();
  executor_ = std::make_unique<Executor>(*backend_, std::move(plan_));
  executor_->rehearse();
  if (measure() > forecast_.budget_bytes) {
    throw DoesNotFit(fmt::format("the driver took more than was forecast: the job holds {}, but may have only {}",
                                 format_bytes(most_measured_), format_bytes(forecast_.budget_bytes)),
                     "Raise --memory, and please report this with the name of the card.");
  }
  return *executor_;
}

Bytes Job::measure() { return most_measured_ = std::max(most_measured_, backend_->used_bytes()); }

PlanResult plan(const Path& model_file, const Options& options) {
  const Model model = read_detector(model_file, options);
  return Job::for_training(model, options).forecast();
}

}  // namespace snugnet
