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
  const auto kind = [](const auto& call) {
    if constexpr (requires { call.problem(); }) {
      constexpr const char* directions[] = {"", " for the input", " for the weights"};
      const kernel::ConvolutionProblem problem = call.problem();
      return (problem.is_depthwise() ? "depthwise " : "") + std::string(call.name) +
             (requires { call.direction; } ? directions[static_cast<size_t>(problem.direction)] : "");
    }
    return std::string(call.name);
  };
  return std::visit(kind, kernel);
}

void add_time(std::vector<KernelTime>& all, const KernelTime& more) {
  const auto same = std::ranges::find_if(
      all, [&](const KernelTime& kind) { return kind.layer == more.layer && kind.name == more.name; });
  if (same == all.end()) return all.push_back(more);
  same->calls += more.calls;
  same->seconds += more.seconds;
  same->bytes += more.bytes;
  same->estimated_seconds += more.estimated_seconds;
}

/// `run(n)` trains for n iterations, each of which is `subdivisions` times the pass's `learn` and then its `update`.
template <class Run>
void time_kernels(Executor& executor, const TrainingPass& pass, const Speeds& speeds, int64_t subdivisions,
                  const Run& run, BenchResult& result) {
  const int64_t iterations = std::min<int64_t>(result.iterations, 10);
  const std::span<const double> learning = executor.time_calls(pass.learn);
  const std::span<const double> updating = executor.time_calls(pass.update);
  run(iterations);
  const auto add = [&](RoutineId routine, std::span<const double> seconds, int64_t repeats) {
    const std::vector<Call>& calls = executor.step().routines[static_cast<size_t>(routine)].calls;
    for (size_t index = 0; index < calls.size(); ++index) {
      const Call& call = calls[index];
      if (call.timing == Timing::finish) continue;
      KernelTime time = {kind_of(call.kernel), repeats, seconds[index] / static_cast<double>(iterations),
                         repeats * work_of(call.kernel).bytes,
                         static_cast<double>(repeats) * estimate_seconds(call.kernel, speeds)};
      add_time(result.kernels, time);
      time.layer = call.layer;
      if (call.layer != no_layer) add_time(result.layers, time);
    }
  };
  add(pass.learn, learning, subdivisions);
  add(pass.update, updating, 1);
  std::ranges::sort(result.kernels, std::greater(), &KernelTime::seconds);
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
  result.seconds_per_iteration = seconds / static_cast<double>(iterations);
  if (settings.breakdown) {
    const TrainingPass& pass = executor.step().pass_for(shape.size(), done);
    const Speeds speeds = executor.backend().speeds(executor.step().target.precision);
    time_kernels(executor, pass, speeds, model.recipe.subdivisions, time, result);
  }
  return result;
}

}  // namespace snugnet
