#include "train/benchmark.hpp"

#include <algorithm>
#include <cmath>

#include "base/stopwatch.hpp"
#include "tasks/detection/shapes.hpp"
#include "train/device_weights.hpp"
#include "train/trainer.hpp"

namespace snugnet {
namespace {

/// One mini-batch, drawn once and then only copied, so that drawing is no part of what is timed.
class RepeatedSamples final : public SampleSource {
 public:
  RepeatedSamples(const SampleSource& source, const Shape& shape, const Recipe& recipe) {
    for (int64_t index = 0; index < recipe.mini_batch; ++index) {
      auto& [pixels, targets] = samples_.emplace_back(shape.channels * shape.height * shape.width, recipe.max_boxes);
      source.draw(1, index, {shape, pixels, targets});
    }
  }

  void draw(int64_t /*iteration*/, int64_t index, const SampleSlot& slot) const override {
    const auto& [pixels, targets] = samples_[index % samples_.size()];
    std::ranges::copy(pixels, slot.pixels.begin());
    std::copy_n(targets.begin(), slot.boxes.size(), slot.boxes.begin());
    std::ranges::fill(slot.values, 0);
    if (!slot.values.empty()) slot.values[index % slot.values.size()] = 1;
  }

 private:
  std::vector<std::pair<std::vector<uint8_t>, std::vector<TargetBox>>> samples_;
};

std::string kind_of(const Kernel& kernel) {
  constexpr const char* directions[] = {"convolve", "convolve for the input", "convolve for the weights"};
  const auto* convolve = std::get_if<kernel::Convolve>(&kernel);
  return std::string(convolve != nullptr ? directions[static_cast<size_t>(convolve->direction)] : name_of(kernel));
}

/// `run(n)` trains for n iterations, each of which is `subdivisions` times the pass's `learn` and then its `update`.
template <class Run>
std::vector<KernelTime> time_kernels(Executor& executor, const TrainingPass& pass, int64_t subdivisions,
                                     int64_t iterations, const Run& run) {
  const std::span<const double> learning = executor.time_calls(pass.learn);
  const std::span<const double> updating = executor.time_calls(pass.update);
  run(iterations);
  std::vector<KernelTime> kinds;
  const auto add = [&](RoutineId routine, std::span<const double> seconds, int64_t repeats) {
    const std::vector<Call>& calls = executor.step().routines[static_cast<size_t>(routine)].calls;
    for (size_t index = 0; index < calls.size(); ++index) {
      if (calls[index].timing == Timing::finish) continue;
      const std::string name = kind_of(calls[index].kernel);
      auto kind = std::ranges::find(kinds, name, &KernelTime::name);
      if (kind == kinds.end()) kind = kinds.insert(kind, {name});
      kind->calls += repeats;
      kind->seconds += seconds[index] / static_cast<double>(iterations);
      kind->bytes += repeats * work_of(calls[index].kernel).bytes;
    }
  };
  add(pass.learn, learning, subdivisions);
  add(pass.update, updating, 1);
  std::ranges::sort(kinds, std::greater(), &KernelTime::seconds);
  return kinds;
}

}  // namespace

BenchResult run_benchmark(Job& job, const BenchmarkSettings& settings) {
  constexpr int64_t boxes_per_image = 20;
  constexpr double seconds_to_time = 3;
  const Model& model = job.model();
  Executor& executor = job.start();
  const PlanResult& forecast = job.forecast();
  const uint64_t seed = settings.seed;
  upload_weights(executor, initial_weights(model.network, seed));

  const Shape shape = {model.network.input.channels, forecast.height, forecast.width};
  const RepeatedSamples samples(
      GeneratedShapes(std::max<int64_t>(model.network.classes(), 1), boxes_per_image, boxes_per_image, seed), shape,
      model.recipe);
  Workers workers;
  int64_t done = model.network.phases().back() - 1;  // starting after the last thaw, which is how most of a run goes
  Trainer trainer(executor, model, samples, workers, {seed, done, shape.size()});
  const auto time = [&](int64_t iterations) {
    const Stopwatch stopwatch;
    trainer.run_until(done += iterations, [](const IterationResult&) {});
    return stopwatch.seconds();
  };

  const double warm_up = time(1);
  const int64_t iterations = settings.iterations.value_or(std::llround(std::ceil(seconds_to_time / warm_up)));
  const double seconds = time(iterations);
  BenchResult result = {forecast.device,
                        forecast.precision,
                        iterations,
                        static_cast<double>(iterations * forecast.batch) / seconds,
                        forecast.allocated_bytes,
                        job.measure()};
  if (settings.breakdown) {
    const TrainingPass& pass = executor.step().pass_for(shape.size(), done);
    result.kernels = time_kernels(executor, pass, model.recipe.subdivisions, std::min<int64_t>(iterations, 10), time);
  }
  return result;
}

}  // namespace snugnet
