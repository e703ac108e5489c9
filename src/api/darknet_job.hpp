#pragma once

#include "api/venue.hpp"
#include "forecast/darknet_forecast.hpp"
#include "forecast/setting_search.hpp"

namespace snugnet {

/// Whether the request names one of Darknet's forks. Throws InputError for a name that is no framework.
bool asks_for_darknet(const PlanRequest& request);

/// Throws InputError for a build or a flag that the fork lacks.
DarknetRun darknet_run_of(const PlanRequest& request);

/// A model in one of Darknet's forks, on a card. Not public.
class DarknetJob {
 public:
  /// Under subdivisions=auto, raises the model's subdivisions as far as the budget demands.
  DarknetJob(const PlanRequest& request, ChosenCard chosen, const Options& options);

  const DarknetOutline& outline() const { return outline_; }
  const ChosenCard& chosen() const { return chosen_; }
  std::string framework() const;
  Setting setting() const { return {outline_.mini_batch, outline_.subdivisions, outline_.input.size()}; }

  DarknetForecast forecast(const Setting& setting) const;
  /// Judges by the high bound.
  bool fits(const Setting& setting) const { return within_budget(forecast(setting).device_bytes_high); }

  DarknetResult describe() const;

 private:
  bool within_budget(Bytes bytes) const { return !chosen_.budget || bytes <= *chosen_.budget; }
  /// The fewest subdivisions that fit, from the model's own up.
  std::optional<Setting> more_subdivisions() const;
  std::optional<std::string> cost_of_random(const DarknetForecast& own) const;
  std::vector<std::string> causes(const DarknetForecast& own) const;
  std::vector<std::string> remedies() const;

  DarknetRun run_;
  ChosenCard chosen_;
  DarknetOutline outline_;
};

}  // namespace snugnet
