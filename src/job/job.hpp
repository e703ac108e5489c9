#pragma once

#include <memory>

#include "job/device_context.hpp"
#include "job/fitting.hpp"
#include "job/host_plan.hpp"
#include "runtime/executor.hpp"

namespace snugnet {

/// A model on a device: planned as it is made, and holding its memory once started. Not public.
class Job {
 public:
  // The model must outlive the job.

  /// Under subdivisions=auto, raises the model's subdivisions as far as the budget demands.
  static Job for_training(Model& model, const Options& options, std::optional<DeviceContext> context = {});
  /// Takes as many images at once, up to `most_images`, as the budget allows.
  static Job for_inference(const Model& model, int64_t most_images, const Options& options,
                           std::optional<DeviceContext> context = {});

  const PlanResult& forecast() const { return forecast_; }

  /// Throws DoesNotFit, with advice, if the budget is below the floor.
  void require_fit() const;

  /// For images of up to this size, in what the job leaves of the computer's memory. Throws DoesNotFit.
  LoaderPlan loader(Bytes image_bytes) const;

  /// Takes the memory, rehearses, and checks the forecast. The weights are still to be uploaded. It plans again, with
  /// a warning, if the machine has less to give than it seemed.
  Executor& start();

  /// Measures the memory, and returns the most that it has ever measured.
  Bytes measure();

 private:
  Job(const Model& model, const Options& options, std::optional<DeviceContext> context);

  void price(std::function<Step()> make_step);
  void fit();
  /// Returns whether the process, and every other rank, is then within its budget.
  bool rehearse();
  void yield_to_others();
  void warn_of_fallbacks() const;
  void give_up_offloading(const NoPinnedMemory& refusal);
  Backend& backend() const;

  const Model& model_;
  Warn warn_;
  Bytes host_budget_;
  DeviceContext context_;
  std::function<Step()> make_step_;
  std::unique_ptr<Fitting> fitting_;
  Plan plan_;
  PlanResult forecast_;
  std::unique_ptr<Executor> executor_;
  Bytes most_measured_ = 0;
};

inline constexpr const char* no_figure_for_each_process =
    "the driver gives no figure for each process, as under WSL, so GPU memory is estimated from what is free";

}  // namespace snugnet
