#include "api/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/forecast.hpp"
#include "api/inputs.hpp"
#include "plan/card_costs.hpp"

namespace snugnet {
namespace {

/// Left alone when no budget is given, for the desktop and the driver.
constexpr Bytes margin = 128 * mebibyte;

std::unique_ptr<Site> choose_site(const Options& options) {
  if (!options.card) return choose_backend(options);
  const Card& card = find_card(*options.card);
  if (card.capability < oldest_capability) {
    options.warn(fmt::format("the {} is too old for this build, which trains on Turing (GTX 16, RTX 20, T4) and newer",
                             card.name));
  }
  return std::make_unique<AbsentCard>(card);
}

}  // namespace

Job::Job(const Options& options)
    : site_(choose_site(options)),
      target_(site_->target(choose_precision(options, site_->device()))),
      rules_{host_budget(options), options.deterministic},
      capacity_(site_->capacity_bytes()),
      budget_(std::clamp<Bytes>(options.memory.value_or(capacity_ - (options.card ? 0 : margin)), 0,
                                std::max<Bytes>(capacity_, 0))) {}

Job Job::for_training(Model& model, const Options& options) {
  Job job(options);
  std::optional<Fitting> fitting(std::in_place, training_step(model, job.target_), *job.site_, job.rules_);
  if (wants_auto_subdivisions(options) && fitting->floor_bytes() > job.budget_) {
    if (const auto subdivisions = subdivisions_within(model, job.budget_, *job.site_, job.target_, job.rules_)) {
      model = with_subdivisions(model, *subdivisions);
      options.warn(fmt::format("subdivisions={} is the least that fits, so batch norm sees mini-batches of {}",
                               *subdivisions, model.recipe.mini_batch));
      fitting.emplace(training_step(model, job.target_), *job.site_, job.rules_);
    }
  }
  job.adopt(model, *fitting);
  return job;
}

Job Job::for_inference(const Model& model, int64_t most_images, const Options& options) {
  Job job(options);
  for (int64_t images = most_images;; images /= 2) {
    Fitting fitting(inference_step(model.network, images, job.target_), *job.site_, job.rules_);
    if (images > 1 && fitting.fastest_bytes() > job.budget_) continue;
    job.adopt(model, fitting);
    return job;
  }
}

void Job::adopt(const Model& model, Fitting& fitting) {
  plan_ = fitting.plan(budget_);
  forecast_ = describe_plan(model, site_->device(), fitting, plan_, budget_);
  if (!forecast_.fits) forecast_.advice = advise(model);
}

std::string Job::advise(const Model& model) const {
  const Bytes floor = forecast_.floor_bytes;
  std::string advice = fmt::format("The least that works is {}", format_bytes(floor));
  if (const int layer = forecast_.floor_layer; layer != no_layer) {
    advice += fmt::format(", which is reached in {} at {}", model.network.describe(layer),
                          model.network.layers[layer].origin.text());
  }
  advice += floor <= capacity_ ? fmt::format(".\n  --memory {}MiB would do. ", divide_up(floor, mebibyte))
                               : fmt::format(".\n  The device has only {} to give. ", format_bytes(capacity_));
  if (plan_.step.training.empty()) return advice + "A smaller width and height would need less.";
  if (const auto subdivisions = subdivisions_within(model, budget_, *site_, target_, rules_)) {
    return advice + fmt::format(
                        "--set subdivisions={} fits, but batch norm then sees mini-batches of {} rather than {}, "
                        "which changes the result.",
                        *subdivisions, model.recipe.batch() / *subdivisions, model.recipe.mini_batch);
  }
  if (const auto size = size_within(model, budget_, *site_, target_, rules_)) {
    return advice + fmt::format("No subdivisions are enough, but --set width={} --set height={} fits.", size->width,
                                size->height);
  }
  return advice +
         "Neither more subdivisions nor a smaller size alone is enough: check that layer's filters, or take a smaller "
         "model.";
}

void Job::require_fit() const {
  if (forecast_.fits) return;
  throw DoesNotFit(fmt::format("this job does not fit in {} on {}", format_bytes(budget_), forecast_.device),
                   forecast_.advice);
}

Backend& Job::backend() const {
  auto* backend = dynamic_cast<Backend*>(site_.get());
  if (backend == nullptr) throw InputError("a card from the catalogue can only be planned for", "Leave out --card.");
  return *backend;
}

Executor& Job::start() {
  require_fit();
  executor_ = std::make_unique<Executor>(backend(), std::move(plan_));
  executor_->rehearse();
  if (measure() > budget_) {
    throw DoesNotFit(fmt::format("the driver took more than was forecast: the job holds {}, but may have only {}",
                                 format_bytes(most_measured_), format_bytes(budget_)),
                     "Raise --memory, and please report this with the name of the card.");
  }
  return *executor_;
}

Bytes Job::measure() { return most_measured_ = std::max(most_measured_, backend().used_bytes()); }

PlanResult plan(const std::filesystem::path& model_file, const Options& options) {
  Model model = read_detector(model_file, options);
  return Job::for_training(model, options).forecast();
}

std::vector<CardInfo> cards() {
  std::vector<CardInfo> infos;
  for (const Card& card : card_catalogue()) {
    infos.push_back({card.name, fmt::format("{}.{}", card.capability / 10, card.capability % 10), card.usable_bytes,
                     card.measured, card.capability >= oldest_capability});
  }
  return infos;
}

}  // namespace snugnet
