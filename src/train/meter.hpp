#pragma once

#include <utility>

#include "api/results.hpp"
#include "base/host_memory.hpp"
#include "base/stopwatch.hpp"
#include "train/trainer.hpp"

namespace snugnet {

/// Keeps the figures of a run's iterations.
class Meter {
 public:
  /// `inherited` is the last iteration of the run that this one continues.
  Meter(const Recipe& recipe, int64_t training_images, const std::optional<Progress>& inherited)
      : recipe_(recipe), images_(training_images), latest_(inherited.value_or(Progress{})), first_loss_(latest_.loss) {}

  /// Time counts towards the speed only from a resume() to the last iteration after it.
  void resume() {
    earlier_seconds_ = training_seconds_;
    stretch_ = {};
  }

  Progress add(const IterationResult& result, Bytes device_bytes) {
    const double before = std::exchange(training_seconds_, earlier_seconds_ + stretch_.seconds());
    const int64_t seen = result.iteration * recipe_.batch();
    if (++count_ == 1) first_loss_ = result.loss;
    if (latest_.iteration == 0) latest_.average_loss = result.loss;
    const auto left = static_cast<double>(recipe_.schedule.iterations - result.iteration);
    return latest_ = {.iteration = result.iteration,
                      .iterations = recipe_.schedule.iterations,
                      .loss = result.loss,
                      .average_loss = 0.9 * latest_.average_loss + 0.1 * result.loss,
                      .learning_rate = result.learning_rate,
                      .images_per_second = static_cast<double>(count_ * recipe_.batch()) / training_seconds_,
                      .seconds_left = whole_.seconds() / static_cast<double>(count_) * left,
                      .device_bytes = device_bytes,
                      .seconds = training_seconds_ - before,
                      .images_seen = seen,
                      .epochs = static_cast<double>(seen) / static_cast<double>(images_),
                      .host_bytes = host_bytes()};
  }

  double first_loss() const { return first_loss_; }
  const Progress& latest() const { return latest_; }

 private:
  /// Asking takes longer than an iteration of the smallest models.
  Bytes host_bytes() {
    constexpr double least_seconds_between = 0.1;
    if (count_ > 1 && since_asked_.seconds() < least_seconds_between) return latest_.host_bytes;
    since_asked_ = {};
    return resident_host_memory();
  }

  const Recipe& recipe_;
  int64_t images_;
  Stopwatch whole_, stretch_, since_asked_;
  double earlier_seconds_ = 0;
  double training_seconds_ = 0;
  int64_t count_ = 0;
  Progress latest_;
  double first_loss_;
};

}  // namespace snugnet
