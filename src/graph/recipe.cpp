#include "graph/recipe.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "maths/random.hpp"

namespace snugnet {
namespace {

double warm_restart_rate(const Schedule& schedule, int64_t iteration) {
  int64_t cycle = std::max<int64_t>(1, schedule.first_cycle > 0 ? schedule.first_cycle : schedule.iterations);
  while (iteration > cycle) {
    iteration -= cycle;
    cycle *= schedule.cycle_growth;
  }
  const double angle = std::numbers::pi * static_cast<double>(iteration) / static_cast<double>(cycle);
  return std::lerp(schedule.least_rate, schedule.rate, (1 + std::cos(angle)) / 2);
}

Size scaled_size(Size nominal, double factor, int64_t step) {
  const auto scale = [&](int64_t side) {
    return std::llround(factor * static_cast<double>(side) / static_cast<double>(step) + 1) * step;
  };
  const Size size = {scale(nominal.height), scale(nominal.width)};
  const bool grew_instead = factor < 1 && (size.height > nominal.height || size.width > nominal.width);
  return grew_instead ? nominal : size;
}

}  // namespace

double Schedule::rate_at(int64_t iteration, uint64_t seed) const {
  const auto time = static_cast<double>(iteration);
  if (iteration < burn_in) return rate * std::pow(time / static_cast<double>(burn_in), power);
  switch (policy) {
    case Policy::constant: break;
    case Policy::steps: {
      double dropped = rate;
      for (const Drop& drop : drops) dropped *= drop.iteration <= iteration ? drop.scale : 1;
      return dropped;
    }
    case Policy::step: return rate * std::pow(scale, std::floor(time / static_cast<double>(step)));
    case Policy::exponential: return rate * std::pow(gamma, time);
    case Policy::polynomial: return rate * std::pow(std::max(0.0, 1 - time / static_cast<double>(iterations)), power);
    case Policy::sigmoid: return rate / (1 + std::exp(gamma * (time - static_cast<double>(step))));
    case Policy::random: return rate * std::pow(Random(seed, Draw::learning_rate, iteration).uniform(), power);
    case Policy::warm_restarts: return warm_restart_rate(*this, iteration);
    case Policy::stages: {
      const int64_t last = std::ssize(stages) - 1;
      return rate *
             stages[std::clamp<int64_t>((iteration - 1) * (last + 1) / std::max<int64_t>(iterations, 1), 0, last)];
    }
  }
  return rate;
}

StepScalars Recipe::scalars_at(int64_t iteration, int64_t first_image, uint64_t seed, int64_t restarted) const {
  const auto grown = [&](double momentum) { return static_cast<float>(1 - std::pow(momentum, iteration - restarted)); };
  const int64_t adoption = schedule.iterations - optimiser.ema_settling;
  const bool adopts = adoption > ema_start();
  const bool averages = !adopts || iteration < adoption;
  return {.seed = seed,
          .iteration = iteration,
          .first_image = first_image,
          .learning_rate = static_cast<float>(schedule.rate_at(iteration, seed)),
          .bias_correction1 = grown(optimiser.beta1),
          .bias_correction2 = grown(optimiser.beta2),
          .towards_weights = iteration <= ema_start() ? 1
                             : averages               ? 1 - optimiser.ema_decay
                                                      : 0,
          .towards_average = adopts && iteration == adoption ? 1.F : 0.F,
          .restarted = restarted};
}

std::vector<Size> Recipe::training_sizes(Size nominal) const {
  if (multi_scale.range == 1) return {nominal};
  // The size changes only where a side passes half a step, or at 1, so one factor between each two is enough.
  const double most = multi_scale.range;
  std::set<double> edges = {1 / most, 1, most};
  for (const int64_t side : {nominal.height, nominal.width}) {
    const double step = static_cast<double>(multi_scale.step) / static_cast<double>(side);
    for (int steps = 0; (steps + 0.5) * step < most; ++steps) edges.insert(std::max(1 / most, (steps + 0.5) * step));
  }
  std::set<Size> sizes;
  double previous = 1 / most;
  for (const double edge : edges) {
    sizes.insert(scaled_size(nominal, (previous + edge) / 2, multi_scale.step));
    sizes.insert(scaled_size(nominal, edge, multi_scale.step));
    previous = edge;
  }
  return {sizes.begin(), sizes.end()};
}

Size Recipe::training_size(Size nominal, int64_t iteration, uint64_t seed) const {
  if (multi_scale.range == 1) return nominal;
  constexpr int64_t period = 10;
  const int64_t round = (iteration - 1) / period;
  // The run starts at its largest size, and ends there so that the running statistics settle.
  const bool largest = round == 0 || round * period > schedule.iterations - 100;
  const double most = multi_scale.range;
  const double drawn = Random(seed, Draw::input_size, round).factor(multi_scale.range);
  return scaled_size(nominal, largest ? most : std::clamp(drawn, 1 / most, most), multi_scale.step);
}

}  // namespace snugnet
