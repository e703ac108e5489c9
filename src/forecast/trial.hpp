#pragma once

#include <memory>

#include "forecast/darknet_job.hpp"
#include "job/setting_search.hpp"

namespace snugnet {

/// A model in one framework within one budget, on which `fit` tries settings.
class Trial {
 public:
  virtual ~Trial() = default;

  virtual Setting own() const = 0;
  virtual bool has_batch_norm() const = 0;
  /// Whether `random` changes the size.
  virtual bool draws_sizes() const = 0;
  /// Whether the layers meet at this size.
  virtual bool takes(Size size) const = 0;

  /// The step of the ladder that fits while the next does not.
  virtual std::optional<size_t> climb(const Ladder& ladder) = 0;

  /// Fills in the framework, the device and the memory.
  virtual FitResult describe(const Setting& setting) = 0;
  /// Why a setting does not fit, such as "needs up to 9,000 MiB". Ask only of one that does not.
  virtual std::string objection(const Setting& setting) = 0;
  /// Warnings about a setting that does.
  virtual std::vector<std::string> caveats(const Setting& /*setting*/) const { return {}; }
};

/// Throws InputError if the job's card has no budget.
std::unique_ptr<Trial> darknet_trial(DarknetJob job);
std::unique_ptr<Trial> snugnet_trial(Model model, DeviceContext context, bool inference, double max_slowdown);

}  // namespace snugnet
