#pragma once

// From a model, a device and a budget to a rehearsed executor:
//
//   Job job = Job::for_training(model, open_device({.memory = 2 * gibibyte}));
//   job.forecast();                    // all that `plan` reports; nothing is allocated yet
//   Executor& executor = job.start();  // holds the arena
//
// The DeviceContext turns --memory into a budget. A Fitting takes the driver's share off that, and has the Planner fit
// the arena into the rest.

#include <functional>
#include <memory>

#include "api/results.hpp"
#include "job/device_context.hpp"
#include "job/fitting.hpp"
#include "job/host_plan.hpp"
#include "runtime/executor.hpp"

namespace snugnet {

/// A model on a device: planned as it is made, and holding its memory once started.
class Job {
 public:
  /// Is told the subdivisions that this rank needs, and returns those that all ranks will use.
  using Agreement = std::function<int64_t(int64_t subdivisions)>;

  /// Under subdivisions=auto, its model has as many as the budget demands.
  static Job for_training(Model model, DeviceContext context, const Agreement& agree = {});
  /// Takes as many images at once, up to `most_images`, as the budget allows.
  static Job for_inference(Model model, DeviceContext context, int64_t most_images = 1);

  const Model& model() const { return model_; }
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
  Job(Model model, DeviceContext context);

  /// Leaves the step priced.
  void settle_subdivisions(const Agreement& agree);
  Step make_step(const Target& target) const;
  /// Makes the step, measures the budget, and finds the step's floor on this device.
  void lower();
  /// Plans the priced step within the budget, and describes the plan.
  void make_plan();
  /// Returns whether the process, and every other rank, is then within its budget.
  bool rehearse();
  void yield_to_others();
  void warn_of_fallbacks() const;
  void give_up_offloading(const NoPinnedMemory& refusal);
  Backend& backend() const;
  void warn(const std::string& warning) const { context_.settings.warn(warning); }

  Model model_;
  DeviceContext context_;
  int64_t inference_images_ = 0;  // 0: it trains
  std::unique_ptr<Fitting> fitting_;
  Plan plan_;
  PlanResult forecast_;
  std::unique_ptr<Executor> executor_;
  Bytes most_measured_ = 0;
};

inline constexpr const char* no_figure_for_each_process =
    "the driver gives no figure for each process, as under WSL, so GPU memory is estimated from what is free";

}  // namespace snugnet
