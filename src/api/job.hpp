#pragma once

#include <memory>

#include "api/snugnet.hpp"
#include "runtime/executor.hpp"

namespace snugnet {

/// A model on a device: planned as it is made, and holding its memory once started. Not public.
class Job {
 public:
  /// The model must outlive the job.
  static Job for_training(const Model& model, const Options& options);
  /// Takes as many images at once, up to `most_images`, as the budget allows.
  static Job for_inference(const Model& model, int64_t most_images, const Options& options);

  const PlanResult& forecast() const { return forecast_; }

  /// Throws DoesNotFit, with advice, unless the plan is within both the budget and what is free.
  void require_fit() const;

  /// Takes the memory, rehearses, and checks the forecast. The weights are still to be uploaded.
  Executor& start();

  /// Measures the memory, and returns the most that it has ever measured.
  Bytes measure();

 private:
  Job(const Model& model, const Options& options);

  /// Plans a step, and says whether it is within the budget.
  bool adopt(Step step);
  std::string advise(Bytes limit) const;
  std::optional<int64_t> subdivisions_within(Bytes limit) const;

  const Model& model_;
  std::unique_ptr<Backend> backend_;
  Target target_;
  Bytes available_;
  Plan plan_;
  PlanResult forecast_;
  std::unique_ptr<Executor> executor_;
  Bytes most_measured_ = 0;
};

}  // namespace snugnet
