#pragma once

#include "api/plan_results.hpp"
#include "forecast/darknet_forecast.hpp"
#include "formats/model_file.hpp"
#include "job/device_context.hpp"
#include "job/setting_search.hpp"

namespace snugnet {

/// Whether this is one of Darknet's forks. Throws InputError for a name that is no framework.
bool names_darknet(std::string_view framework);

/// The words are those of --framework and --build, and may be empty. Throws InputError for an unknown build, or a build
/// or a flag that the fork lacks.
DarknetRun darknet_run_named(std::string_view framework, std::string_view build_name, bool inference, bool map);

/// A model in one of Darknet's forks, on a card.
class DarknetJob {
 public:
  /// Under subdivisions=auto, raises the model's subdivisions as far as the budget demands.
  DarknetJob(const ModelSource& source, const DarknetRun& run, ChosenCard chosen, const JobSettings& settings);

  const DarknetOutline& outline() const { return outline_; }
  const ChosenCard& chosen() const { return chosen_; }
  std::string framework() const;
  Setting setting() const { return {outline_.mini_batch, outline_.subdivisions, outline_.input.size()}; }

  DarknetForecast forecast(const Setting& setting) const;
  /// Judges by the high bound.
  bool fits(const Setting& setting) const { return is_sure(forecast(setting)); }
  /// Why a setting does not fit, such as "needs up to 9,000 MiB".
  std::string objection(const Setting& setting) const;
  /// Sentences on what would go wrong with a setting, even on a card that is large enough.
  std::vector<std::string> caveats(const Setting& setting) const { return caveats(setting, forecast(setting)); }

  DarknetResult describe() const;

 private:
  bool within_budget(Bytes bytes) const { return !chosen_.budget || bytes <= *chosen_.budget; }
  bool within_host_budget(const DarknetForecast& own) const {
    return (!host_budget_ || own.host_bytes <= *host_budget_) && !overfills_shared_memory(own);
  }
  bool overfills_shared_memory(const DarknetForecast& own) const {
    return chosen_.card.integrated && own.device_bytes_high + own.host_bytes > chosen_.card.usable_bytes;
  }
  bool is_sure(const DarknetForecast& own) const {
    return within_budget(own.device_bytes_high) && within_host_budget(own);
  }
  std::string verdict(const DarknetForecast& own) const;
  /// The fewest subdivisions that fit, from the model's own up.
  std::optional<Setting> more_subdivisions() const;
  std::optional<std::string> cost_of_random(const DarknetForecast& own) const;
  std::vector<std::string> causes(const DarknetForecast& own) const;
  std::vector<std::string> caveats(const Setting& setting, const DarknetForecast& own) const;
  std::vector<std::string> remedies() const;

  DarknetRun run_;
  ChosenCard chosen_;
  std::optional<Bytes> host_budget_;
  DarknetOutline outline_;
  bool raised_subdivisions_ = false;
};

}  // namespace snugnet
