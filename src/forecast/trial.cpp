#include "forecast/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "forecast/comparison.hpp"
#include "graph/shape_inference.hpp"
#include "graph/weights.hpp"
#include "job/plan_description.hpp"

namespace snugnet {
namespace {

template <class Check>
bool passes(Check check) {
  std::string ignored;
  return unless_refused(ignored, check).has_value();
}

class DarknetTrial final : public Trial {
 public:
  explicit DarknetTrial(DarknetJob job) : job_(std::move(job)) {
    if (job_.chosen().budget) return;
    throw InputError("no GPU was found here, so it is not known what must fit",
                     "Name the card with --card, or give its free memory with --memory.");
  }

  Setting own() const override { return job_.setting(); }
  bool has_batch_norm() const override { return std::ranges::any_of(job_.outline().layers, &OutlineLayer::batch_norm); }
  bool draws_sizes() const override { return job_.forecast(own()).largest_size != own().size; }
  bool takes(Size size) const override {
    return passes([&] { return outline_shapes(job_.outline(), size); });
  }

  std::optional<size_t> climb(const Ladder& ladder) override {
    // cuDNN's workspace can make a step need more than the next, so a short ladder is tried whole.
    const auto search = ladder.size() <= 32 ? highest_fitting : bisect_fitting;
    return search(ladder, [this](const Setting& setting) { return job_.fits(setting); });
  }

  FitResult describe(const Setting& setting) override {
    const DarknetForecast forecast = job_.forecast(setting);
    return {.framework = job_.framework(),
            .device_name = job_.chosen().assumed ? "GPU" : job_.chosen().card.name,
            .budget_bytes = job_.chosen().budget.value_or(0),
            .device_bytes = forecast.device_bytes,
            .device_bytes_high = forecast.device_bytes_high};
  }

  std::string objection(const Setting& setting) override { return job_.objection(setting); }
  std::vector<std::string> caveats(const Setting& setting) const override { return job_.caveats(setting); }

 private:
  DarknetJob job_;
};

class SnugnetTrial final : public Trial {
 public:
  SnugnetTrial(Model model, DeviceContext context, bool inference, double max_slowdown)
      : model_(std::move(model)), context_(std::move(context)), inference_(inference), max_slowdown_(max_slowdown) {}

  Setting own() const override { return setting_of(model_); }

  bool has_batch_norm() const override { return uses_batch_norm(model_.network); }

  bool draws_sizes() const override { return !inference_ && model_.recipe.multi_scale.range != 1; }

  bool takes(Size size) const override {
    return passes([&] { return infer_shapes(model_.network, size); });
  }

  std::optional<size_t> climb(const Ladder& ladder) override {
    // A floor is found ten times as fast as a plan, and the highest setting above it is often fast enough.
    const Fits fast_enough = [this](const Setting& setting) { return objection(setting).empty(); };
    const auto step = bisect_fitting(ladder, [this](const Setting& setting) { return fits_untiled(setting); });
    if (step && !fast_enough(ladder[*step])) return bisect_fitting(std::span(ladder).first(*step), fast_enough);
    // Tiles seldom are, and take long to plan, so they are tried from below.
    const std::span<const Setting> tiled = std::span(ladder).subspan(step ? *step + 1 : 0);
    size_t known = 0;
    while (2 * known < tiled.size() && fast_enough(tiled[2 * known])) known = 2 * known + 1;
    const auto further = bisect_fitting(tiled.subspan(known, std::min(2 * known, tiled.size()) - known), fast_enough);
    const size_t count = ladder.size() - tiled.size() + known + (further ? *further + 1 : 0);
    return count > 0 ? std::optional(count - 1) : std::nullopt;
  }

  FitResult describe(const Setting& setting) override {
    // A smaller size may use a little more of the budget, but planning dozens of them takes too long to wait for.
    const bool plans_all = draws_sizes() && model_.recipe.training_sizes(setting.size).size() <= 20;
    const PlanResult plan = plans_all ? plan_with(setting, at_all_sizes(setting)) : planned(setting);
    return {.framework = "snugnet",
            .device_name = plan.device_name,
            .budget_bytes = plan.budget_bytes,
            .device_bytes = plan.device_bytes,
            .device_bytes_high = std::min(plan.fastest_bytes, plan.budget_bytes),
            .slowdown = plan.slowdown};
  }

  std::string objection(const Setting& setting) override {
    if (auto too_large = floor_objection(setting)) return std::move(*too_large);
    const double slowdown = planned(setting).slowdown;
    if (slowdown > max_slowdown_) {
      return fmt::format("would take {:.3f} times as long as at full speed, and --max-slowdown is {:g}", slowdown,
                         max_slowdown_);
    }
    // So far only the largest size has been tried, but a smaller one can have a slightly higher floor.
    if (!draws_sizes()) return "";
    Fitting whole = at_all_sizes(setting);
    return floor_objection(whole).value_or("");
  }

 private:
  Fitting fitting_of(const Model& model) const {
    return inference_ ? Fitting(inference_steps(model.network, 1, context_.target), context_)
                      : Fitting::at_largest_size(model, context_);
  }

  /// No library is to be asked about tensors that could never be there.
  Bytes largest_tensor(const Setting& setting) const {
    const Network network = with_setting(model_, setting).network;
    const Shapes shapes = infer_shapes(network);
    int64_t most = 0;
    for (const Layer& layer : network.layers) most = std::max(most, values_in(shapes[layer.output]));
    return checked_product({inference_ ? 1 : setting.mini_batch, most, size_of(context_.target.precision)});
  }

  bool fits_untiled(const Setting& setting) const {
    return largest_tensor(setting) <= context_.budget &&
           fitting_of(with_setting(model_, setting)).untiled_floor_bytes() <= context_.budget;
  }

  std::optional<std::string> floor_objection(const Setting& setting) const {
    if (const Bytes bytes = largest_tensor(setting); bytes > context_.budget + context_.rules.host_bytes)
      return fmt::format("needs {} for one tensor alone", format_bytes(bytes));
    Fitting fitting = fitting_of(with_setting(model_, setting));
    return floor_objection(fitting);
  }

  std::optional<std::string> floor_objection(Fitting& fitting) const {
    if (fitting.floor_bytes() <= context_.budget) return std::nullopt;
    return fmt::format("needs at least {}", format_bytes(fitting.floor_bytes()));
  }

  Fitting at_all_sizes(const Setting& setting) const {
    return {training_steps(with_setting(model_, setting), context_.target), context_};
  }

  PlanResult plan_with(const Setting& setting, Fitting fitting) const {
    return describe_plan(with_setting(model_, setting), context_.device_model->device(), fitting,
                         fitting.plan(context_.budget), context_.budget);
  }

  const PlanResult& planned(const Setting& setting) {
    if (!plans_.contains(setting)) plans_[setting] = plan_with(setting, fitting_of(with_setting(model_, setting)));
    return plans_[setting];
  }

  Model model_;
  DeviceContext context_;
  bool inference_;
  double max_slowdown_;
  std::map<Setting, PlanResult> plans_;
};

}  // namespace

std::unique_ptr<Trial> darknet_trial(DarknetJob job) { return std::make_unique<DarknetTrial>(std::move(job)); }

std::unique_ptr<Trial> snugnet_trial(Model model, DeviceContext context, bool inference, double max_slowdown) {
  return std::make_unique<SnugnetTrial>(std::move(model), std::move(context), inference, max_slowdown);
}

}  // namespace snugnet
