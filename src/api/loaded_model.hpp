#pragma once

// What predict() and Predictor share. Not public.

#include <thread>

#include "api/snugnet.hpp"
#include "image/resample.hpp"
#include "job/job.hpp"
#include "tasks/task.hpp"
#include "train/device_inference.hpp"

namespace snugnet {

/// A trained model on its device. One thread at a time may use it.
class LoadedModel {
 public:
  /// It takes as many images at once, up to `most_images`, as the budget allows.
  LoadedModel(const Model& model, const Path& weights, std::vector<std::string> names, int64_t most_images,
              const Options& options);

  const std::vector<std::string>& names() const { return names_; }
  const PlanResult& plan() const { return job_.forecast(); }
  const Inference& inference() const { return inference_; }

  /// Calls `take` for each image in order.
  void predict(std::span<const ImageView> images, const Selection& selection, const tasks::OnPrediction& take);

 private:
  std::vector<std::string> names_;
  Job job_;
  Executor& executor_;
  Workers workers_;
  DeviceInference inference_;
  std::thread::id last_thread_ = std::this_thread::get_id();
};

/// Throws InputError for a value that is out of range.
void check_selection(const Selection& selection);

/// Throws InputError unless it is a whole grey or colour image.
ImageView checked_view(const ImageInMemory& image);

}  // namespace snugnet
