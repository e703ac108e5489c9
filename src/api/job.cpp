#include "api/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/forecast.hpp"
#include "api/inputs.hpp"
#include "plan/card_costs.hpp"

namespace snugnet {
namespace {

/// A pool, or a convolution much smaller than its input, needs its memory because of the layer before it.
int source_of_size(const Network& network, int layer) {
  const Shapes shapes = infer_shapes(network);
  const auto values = [&](TensorId tensor) { return values_in(shapes[tensor]); };
  for (;;) {
    const Layer& own = network.layers[layer];
    const TensorId input = own.inputs.front();
    const bool inherits = !holds_alternative<Connected>(own.operation) &&
                          (!holds_alternative<Convolution>(own.operation) || values(input) > 4 * values(layer));
    if (!inherits || own.inputs.size() > 1 || input == network_input) return layer;
    layer = input;
  }
}

}  // namespace

Job::Job(const Model& model, const Options& options, std::optional<Venue> venue)
    : model_(model), warn_(options.warn), venue_(venue ? std::move(*venue) : Venue(options)) {}

Job Job::for_training(Model& model, const Options& options, std::optional<Venue> venue) {
  Job job(model, options, std::move(venue));
  job.price(training_step(model, job.venue_.target));
  if (wants_auto_subdivisions(options) && job.fitting_->floor_bytes() > job.venue_.budget) {
    if (const auto subdivisions = subdivisions_within(model, job.venue_)) {
      model = with_subdivisions(model, *subdivisions);
      options.warn(fmt::format("subdivisions={} is the least that fits, so {} sees mini-batches of {}", *subdivisions,
                               uses_batch_norm(model.network) ? "batch norm" : "the model", model.recipe.mini_batch));
      job.price(training_step(model, job.venue_.target));
    }
  }
  job.fit();
  return job;
}

Job Job::for_inference(const Model& model, int64_t most_images, const Options& options, std::optional<Venue> venue) {
  Job job(model, options, std::move(venue));
  for (int64_t images = most_images; images > 0; images /= 2) {
    job.price(inference_step(model.network, images, job.venue_.target));
    if (job.fitting_->fastest_bytes() <= job.venue_.budget) break;
  }
  job.fit();
  return job;
}

void Job::price(Step step) { fitting_ = std::make_unique<Fitting>(std::move(step), *venue_.site, venue_.rules); }

void Job::fit() {
  plan_ = fitting_->plan(venue_.budget);
  forecast_ = describe_plan(model_, venue_.site->device(), *fitting_, plan_, venue_.budget);
  if (!forecast_.fits) forecast_.advice = advise();
}

std::string Job::advise() const {
  const Bytes floor = forecast_.floor_bytes;
  std::string advice = fmt::format("The least that works is {}", format_bytes(floor));
  if (forecast_.floor_layer != no_layer) {
    const int layer = source_of_size(model_.network, forecast_.floor_layer);
    advice +=
        fmt::format(", set by {} at {}", model_.network.describe(layer), model_.network.layers[layer].origin.text());
  }
  advice += floor <= venue_.capacity
                ? fmt::format(".\n  --memory {}MiB would do. ", divide_up(floor, mebibyte))
                : fmt::format(".\n  The device has only {} to give. ", format_bytes(venue_.capacity));
  if (const Bytes context = fitting_->bound(0); context > 0 && context >= venue_.budget) {
    return advice + fmt::format("The GPU's context alone takes {}, whatever the model.", format_bytes(context));
  }
  if (plan_.step.training.empty()) return advice + "A smaller width and height would need less.";
  if (const auto subdivisions = subdivisions_within(model_, venue_)) {
    if (!uses_batch_norm(model_.network)) return advice + fmt::format("--set subdivisions={} fits.", *subdivisions);
    return advice + fmt::format(
                        "--set subdivisions={} fits, but batch norm then sees mini-batches of {} rather than {}, "
                        "which changes the result.",
                        *subdivisions, model_.recipe.batch() / *subdivisions, model_.recipe.mini_batch);
  }
  if (const auto size = size_within(model_, venue_)) {
    return advice + fmt::format("No subdivisions are enough, but --set width={} --set height={} fits.", size->width,
                                size->height);
  }
  return advice +
         "Neither more subdivisions nor a smaller size alone is enough: check that layer's filters, or take a smaller "
         "model.";
}

void Job::require_fit() const {
  if (forecast_.fits) return;
  throw DoesNotFit(fmt::format("this job does not fit in {} on {}", format_bytes(venue_.budget), forecast_.device),
                   forecast_.advice);
}

Backend& Job::backend() const {
  auto* backend = dynamic_cast<Backend*>(venue_.site.get());
  if (backend == nullptr) throw InputError("a card from the catalogue can only be planned for", "Leave out --card.");
  return *backend;
}

bool Job::rehearse() {
  require_fit();
  executor_ = std::make_unique<Executor>(backend(), std::move(plan_));
  executor_->rehearse();
  return backend().used_bytes() <= venue_.budget;
}

Executor& Job::start() {
  if (rehearse()) return *executor_;
  // Some driver or engine has taken more than any that we know. It is loaded now, so a second forecast counts it.
  warn_(fmt::format("the rehearsal took {}, more than was forecast; planning again for {}", format_bytes(measure()),
                    format_bytes(venue_.budget)));
  executor_.reset();
  fitting_->measure_overhead();
  fit();
  if (rehearse()) return *executor_;
  throw DoesNotFit(
      fmt::format("the driver takes more than was forecast, so the job passes its {}", format_bytes(venue_.budget)),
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
