// Layer norm, resizing and the general loops.

#include <cmath>

#include "maths/random.hpp"
#include "reference/memory.hpp"

namespace snugnet::reference {
namespace {

double function_of(const Function& function, double a, double b) {
  switch (function.kind) {
    case Function::line: return function.first * a + function.second;
    case Function::power: return std::pow(a, function.first);
    case Function::exp: return std::exp(a);
    case Function::log: return std::log(a);
    case Function::abs: return std::abs(a);
    case Function::erf: return std::erf(a);
    case Function::softplus: return std::log1p(std::exp(a));
    case Function::clamp: return std::clamp<double>(a, function.first, function.second);
    case Function::add: return a + function.first * b;
    case Function::multiply: return function.first * a * b;
    case Function::divide: return a / b;
    case Function::maximum: return std::max(a, b);
    case Function::detach: return a;
    case Function::floor: return std::floor(a);
    case Function::less: return a < b ? 1 : 0;
    default: return a == b ? 1 : 0;
  }
}

void for_each_turn(std::span<const kernel::Strided::Axis> axes, kernel::Strided::Steps places,
                   const std::function<void(const kernel::Strided::Steps&)>& visit) {
  if (axes.empty()) return visit(places);
  for (int64_t turn = 0; turn < axes.front().length; ++turn) {
    for_each_turn(axes.subspan(1), places, visit);
    for (size_t operand = 0; operand < places.size(); ++operand) places[operand] += axes.front().steps[operand];
  }
}

/// Each input's weight in one output.
std::vector<double> weights_of(const AxisResize& axis, int output) {
  std::vector<double> weights(axis.inputs);
  const auto add = [&](double input, double weight) {
    weights[std::clamp(static_cast<int>(input), 0, axis.inputs - 1)] += weight;
  };
  const double at = axis.from_edges ? axis.scale * (output + 0.5) - 0.5 : double{axis.scale} * output;
  const double below = std::floor(at);
  const double t = at - below;
  if (axis.method == AxisResize::nearest) add(std::floor(axis.from_edges ? at + 0.5 : at), 1);
  if (axis.method == AxisResize::linear) add(below, 1 - t), add(below + 1, t);
  if (axis.method == AxisResize::cubic) {
    constexpr double a = -0.75;
    add(below - 1, a * t * (t - 1) * (t - 1));
    add(below, 1 - (a + 3) * t * t + (a + 2) * t * t * t);
    add(below + 1, -a * t + (2 * a + 3) * t * t - (a + 2) * t * t * t);
    add(below + 2, a * t * t * (1 - t));
  }
  if (axis.method == AxisResize::area) {
    const int first = output * axis.inputs / axis.outputs;
    const auto end = static_cast<int>(divide_up(int64_t{output + 1} * axis.inputs, axis.outputs));
    for (int input = first; input < end; ++input) add(input, 1.0 / (end - first));
  }
  return weights;
}

/// One pixel at mean 0 and variance 1, and the deviation that it had.
std::pair<std::vector<double>, double> standardised(Memory& memory, const View& x, int64_t pixel, double epsilon) {
  const int64_t channels = x.shape.channels;
  const auto count = static_cast<double>(channels);
  double mean = 0;
  double variance = epsilon;
  std::vector<double> values;
  for (int64_t channel = 0; channel < channels; ++channel)
    mean += values.emplace_back(memory.at(x, pixel * channels + channel)) / count;
  for (const double value : values) variance += (value - mean) * (value - mean) / count;
  for (double& value : values) value = (value - mean) / std::sqrt(variance);
  return {values, std::sqrt(variance)};
}

}  // namespace

void run(const kernel::Strided& call, Memory& memory) {
  using Term = kernel::Strided::Term;
  constexpr double step = 1e-6;
  for_each_turn(call.kept, call.offsets, [&](const auto& origin) {
    double result = call.takes_largest ? -HUGE_VAL : 0;
    for_each_turn(call.reduced, origin, [&](const auto& at) {
      const auto moved = [&](double by) {
        return function_of(call.function, memory.at(call.a, at[0]) + (call.term == Term::gradient_of_a ? by : 0),
                           memory.value_or(call.b, at[1], 0) + (call.term == Term::gradient_of_b ? by : 0));
      };
      const double term =
          call.term == Term::value ? moved(0) : memory.at(call.dy, at[2]) * (moved(step) - moved(-step)) / (2 * step);
      result = call.takes_largest ? std::max(result, term) : result + term;
    });
    memory.at(call.y, origin[3]) = result;
  });
}

void run(const kernel::Uniform& call, Memory& memory) {
  const auto scalars = memory.load<StepScalars>(call.scalars);
  Random random(scalars.seed, Draw::uniform, scalars.iteration, call.layer);
  for (int64_t index = 0; index < call.y.elements(); ++index) memory.at(call.y, index) = random.uniform();
}

void run(const kernel::Resize& call, Memory& memory) {
  const AxisResize &down = call.walk.down, &across = call.walk.across;
  const bool transposed = call.walk.transposed;
  const View& input = transposed ? call.y : call.x;
  const View& output = transposed ? call.x : call.y;
  clear(memory, call.y);
  for (int64_t pixel = 0; pixel < output.pixels(); ++pixel) {
    const std::vector<double> rows = weights_of(down, static_cast<int>(pixel / across.outputs % down.outputs));
    const std::vector<double> columns = weights_of(across, static_cast<int>(pixel % across.outputs));
    for (int cell = 0; cell < down.inputs * across.inputs; ++cell) {
      const double weight = rows[cell / across.inputs] * columns[cell % across.inputs];
      for (int64_t channel = 0; weight != 0 && channel < input.shape.channels; ++channel) {
        double& in = memory.at(input, pixel / across.outputs / down.outputs, cell / across.inputs, cell % across.inputs,
                               channel);
        double& out = memory.at(output, pixel * output.shape.channels + channel);
        (transposed ? in : out) += weight * (transposed ? out : in);
      }
    }
  }
}

void run(const kernel::LayerNorm& call, Memory& memory) {
  const int64_t channels = call.x.shape.channels;
  for (int64_t pixel = 0; pixel < call.x.pixels(); ++pixel) {
    const std::vector<double> values = standardised(memory, call.x, pixel, call.epsilon).first;
    for (int64_t channel = 0; channel < channels; ++channel) {
      memory.at(call.y, pixel * channels + channel) =
          values[channel] * memory.at(call.scale, channel) + memory.at(call.bias, channel);
    }
  }
}

/// The first share gets all.
void run(const kernel::LayerNormBackward& call, Memory& memory) {
  const int64_t channels = call.x.shape.channels;
  const auto count = static_cast<double>(channels);
  clear(memory, call.dscale);
  clear(memory, call.dbias);
  for (int64_t pixel = 0; pixel < call.x.pixels(); ++pixel) {
    const auto [values, deviation] = standardised(memory, call.x, pixel, call.epsilon);
    const auto dy = [&](int64_t channel) { return memory.at(call.dy, pixel * channels + channel); };
    double mean = 0;
    double moment = 0;
    for (int64_t channel = 0; channel < channels; ++channel) {
      memory.at(call.dscale, channel) += dy(channel) * values[channel];
      memory.at(call.dbias, channel) += dy(channel);
      mean += dy(channel) * memory.at(call.scale, channel) / count;
      moment += dy(channel) * memory.at(call.scale, channel) * values[channel] / count;
    }
    for (int64_t channel = 0; channel < channels; ++channel) {
      memory.at(call.dx, pixel * channels + channel) =
          (dy(channel) * memory.at(call.scale, channel) - mean - values[channel] * moment) / deviation;
    }
  }
}

}  // namespace snugnet::reference
