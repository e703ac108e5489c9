#include <cmath>
#include <functional>

#include "maths/dropout.hpp"
#include "reference/memory.hpp"

namespace snugnet::reference {
namespace {

double activation_of(Activation activation, double x) {
  switch (activation.kind) {
    case Activation::linear: return x;
    case Activation::relu: return std::max(x, 0.0);
    case Activation::leaky: return x > 0 ? x : activation.negative_slope * x;
    case Activation::logistic: return 1 / (1 + std::exp(-x));
    case Activation::swish: return x / (1 + std::exp(-x));
    case Activation::mish: return x * std::tanh(std::log1p(std::exp(x)));
    case Activation::hard_swish: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case Activation::hard_sigmoid: return std::clamp(x + 3, 0.0, 6.0) / 6;
    case Activation::erf_gelu: return x / 2 * std::erfc(-x / std::sqrt(2.0));
    case Activation::relu6: return std::clamp(x, 0.0, 6.0);
    case Activation::ramp: return std::max(x, 0.0) + 0.1 * x;
    case Activation::elu: return x > 0 ? x : std::expm1(x);
    case Activation::selu: return 1.0507 * (x > 0 ? x : 1.6732 * std::expm1(x));
    case Activation::gelu: return x / 2 * (1 + std::tanh(0.797885 * x + 0.035677 * x * x * x));
    case Activation::tanh: return std::tanh(x);
    case Activation::scaled_tanh: return 1.7159 * std::tanh(2 * x / 3);
    case Activation::loggy: return 2 / (1 + std::exp(-x)) - 1;
    case Activation::hardtan: return std::clamp(x, -1.0, 1.0);
    case Activation::lhtan: return x < 0 ? 0.001 * x : x > 1 ? 1 + 0.001 * (x - 1) : x;
    case Activation::plse: return x < -4 ? 0.01 * (x + 4) : x > 4 ? 1 + 0.01 * (x - 4) : x / 8 + 0.5;
    case Activation::stair: return std::floor(x / 2) + (std::fmod(std::floor(x), 2) == 0 ? 0 : x - std::floor(x));
    case Activation::hard_mish: return x / 2 * std::clamp(x + 2, 0.0, 2.0);
    default: return NAN;
  }
}

/// Taken from the left, which gives a kink at 0 its lower slope. Where the right is level, it is 0.
double slope_of(Activation activation, double x) {
  constexpr double step = 1e-8;
  if (activation_of(activation, x + step) == activation_of(activation, x)) return 0;
  return (activation_of(activation, x) - activation_of(activation, x - step)) / step;
}

void run(const kernel::LoadImages& call, Memory& memory) {
  const int64_t given = call.bytes.shape.channels;
  const int64_t stored = call.y.shape.channels;
  fill(memory, call.y, [&](int64_t index) {
    return index % stored < given ? memory.at(call.bytes, index / stored * given + index % stored) / 255 : 0;
  });
}

void run(const kernel::Clear& call, Memory& memory) { clear(memory, call.y); }

void run(const kernel::Copy& call, Memory& memory) {
  fill(memory, call.to, [&](int64_t index) { return memory.at(call.from, index); });
}

void run(const kernel::Sum& call, Memory& memory) {
  fill(memory, call.y, [&](int64_t index) { return memory.at(call.a, index) + memory.value_or(call.b, index, 0); });
}

void run(const kernel::Convolve& call, Memory& memory) {
  using kernel::Direction;
  const Direction direction = call.direction;
  const Window& window = call.window;
  if (!call.accumulate) {
    clear(memory, direction == Direction::forward          ? call.y
                  : direction == Direction::input_gradient ? call.x
                                                           : call.weights);
  }
  const auto [filters, height, width] = call.y.shape;
  const int64_t group_channels = call.weights.shape.channels;
  for (int64_t index = 0; index < call.y.elements(); ++index) {
    const int64_t filter = index % filters;
    const int64_t pixel = index / filters;
    const int64_t first_channel = filter / (filters / call.groups) * group_channels;
    double& y = memory.at(call.y, index);
    for (int64_t down = 0; down < window.size.height; ++down) {
      for (int64_t across = 0; across < window.size.width; ++across) {
        const int64_t row =
            pixel / width % height * window.stride.height - window.padding.top + down * window.dilation.height;
        const int64_t column =
            pixel % width * window.stride.width - window.padding.left + across * window.dilation.width;
        if (row < 0 || row >= call.x.shape.height || column < 0 || column >= call.x.shape.width) continue;
        double* x = &memory.at(call.x, pixel / width / height, row, column, first_channel);
        double* weights = &memory.at(call.weights, filter, down, across, 0);
        for (int64_t channel = 0; channel < group_channels; ++channel) {
          if (direction == Direction::forward) y += x[channel] * weights[channel];
          if (direction == Direction::input_gradient) x[channel] += y * weights[channel];
          if (direction == Direction::weight_gradient) weights[channel] += y * x[channel];
        }
      }
    }
  }
}

/// Here the partial sums are two numbers for each channel, whatever their count of shares.
void add_up(Memory& memory, const View& x, const kernel::PartialSums& sums,
            const std::function<std::pair<double, double>(int64_t)>& terms) {
  clear(memory, sums.memory.range(0, 2 * x.shape.channels));
  for (int64_t index = 0; index < x.elements(); ++index) {
    const auto [first, second] = terms(index);
    memory.at(sums.memory, 2 * (index % x.shape.channels)) += first;
    memory.at(sums.memory, 2 * (index % x.shape.channels) + 1) += second;
  }
}

void run(const kernel::BatchNormReduce& call, Memory& memory) {
  add_up(memory, call.x, call.sums, [&](int64_t index) {
    const double x = memory.at(call.x, index) - memory.value_or(call.origin, index % call.x.shape.channels, 0);
    return std::pair(x, x * x);
  });
}

void run(const kernel::FoldSums& call, Memory& memory) {
  for (int64_t index = 0; index < 2 * call.channels; ++index) {
    double& whole = memory.at(call.whole.memory, index);
    whole = (call.share > 0 ? whole : 0) + memory.at(call.tile.memory, index);
  }
}

void run(const kernel::BatchNormFinish& call, Memory& memory) {
  const auto count = static_cast<double>(call.sums.pixels);
  for (int64_t channel = 0; channel < call.mean.elements(); ++channel) {
    const double shift = memory.at(call.sums.memory, 2 * channel) / count;
    const double mean = memory.value_or(call.origin, channel, 0) + shift;
    const double variance = memory.at(call.sums.memory, 2 * channel + 1) / count - shift * shift;
    memory.at(call.mean, channel) = mean;
    memory.at(call.variance, channel) = variance;
    if (!call.running_mean) continue;
    double& running_mean = memory.at(call.running_mean, channel);
    double& running_variance = memory.at(call.running_variance, channel);
    running_mean =
        (1.0 - call.momentum) * running_mean + call.momentum * (mean + memory.value_or(call.prior_bias, channel, 0));
    running_variance =
        (1.0 - call.momentum) * running_variance + call.momentum * variance * count / std::max(count - 1, 1.0);
  }
}

double normalised(Memory& memory, const kernel::Terms& terms, const View& x, int64_t index) {
  const int64_t channel = index % x.shape.channels;
  if (!terms.scale) return memory.at(x, index);
  return (memory.at(x, index) + memory.value_or(terms.prior_bias, channel, 0) - memory.at(terms.mean, channel)) /
         std::sqrt(memory.at(terms.variance, channel) + terms.epsilon);
}

double before_activation(Memory& memory, const kernel::Terms& terms, const View& x, int64_t index) {
  const int64_t channel = index % x.shape.channels;
  return memory.value_or(terms.scale, channel, 1) * normalised(memory, terms, x, index) +
         memory.value_or(terms.bias, channel, 0);
}

void run(const kernel::Activate& call, Memory& memory) {
  fill(memory, call.y, [&](int64_t index) {
    const double before = before_activation(memory, call.terms, call.x, index);
    const double residual = memory.value_or(call.residual, index, 0);
    return call.adds_first ? activation_of(call.activation, before + residual)
                           : activation_of(call.activation, before) + residual;
  });
}

double gradient_of(Memory& memory, const kernel::ActivationGradient& call, int64_t index) {
  return (memory.at(call.dy, index) + memory.value_or(call.more_dy, index, 0)) *
         slope_of(call.activation, before_activation(memory, call.terms, call.x, index));
}

// Between these three pass the sums, and then the means, of the gradient and of its product with the normalised x.

void run(const kernel::GradientReduce& call, Memory& memory) {
  add_up(memory, call.x, call.sums, [&](int64_t index) {
    const double gradient = gradient_of(memory, call, index);
    return std::pair(gradient, gradient * normalised(memory, call.terms, call.x, index));
  });
}

void run(const kernel::GradientFinish& call, Memory& memory) {
  for (int64_t index = 0; index < 2 * call.channels; ++index) {
    const double sum = memory.at(call.sums.memory, index);
    if (const View& total = index % 2 == 0 ? call.dbias : call.dscale) memory.at(total, index / 2) += sum;
    if (index % 2 == 0 && call.dprior_bias) {
      memory.at(call.dprior_bias, index / 2) +=
          sum * memory.at(call.terms.scale, index / 2) /
          std::sqrt(memory.at(call.terms.variance, index / 2) + call.terms.epsilon);
    }
    if (call.through_statistics)
      memory.at(call.through_statistics, index) = sum / static_cast<double>(call.sums.pixels);
  }
}

void run(const kernel::ActivateBackward& call, Memory& memory) {
  const kernel::Terms& terms = call.terms;
  fill(memory, call.x, [&](int64_t index) {
    const int64_t channel = index % call.x.shape.channels;
    const double gradient = gradient_of(memory, call, index);
    if (!terms.scale) return gradient;
    const double mean = memory.value_or(call.through_statistics, 2 * channel, 0);
    const double moment = memory.value_or(call.through_statistics, 2 * channel + 1, 0);
    return memory.at(terms.scale, channel) / std::sqrt(memory.at(terms.variance, channel) + terms.epsilon) *
           (gradient - mean - normalised(memory, terms, call.x, index) * moment);
  });
}

void run(const kernel::FusedActivateBackward& call, Memory& memory) {
  if (!call.addend.x) run(kernel::GradientReduce{call, call.sums}, memory);
  run(kernel::ActivateBackward{call}, memory);
  if (call.addend.x) run(kernel::GradientReduce{{{}, call.addend.terms, call.addend.x, call.x}, call.sums}, memory);
}

void run(const kernel::Handover& /*call*/, Memory& /*memory*/) {}

View like(Memory& memory, const View& model) { return memory.add(model.type, model.images, model.shape); }

void run(const kernel::FusedConvolve& call, Memory& memory) {
  run(kernel::Convolve{kernel::Direction::forward, call.window, call.groups, written_out(memory, call.input),
                       call.weights, call.y},
      memory);
  if (call.sums.memory) run(kernel::BatchNormReduce{call.y, call.sums}, memory);
}

void run(const kernel::FusedConvolveBackward& call, Memory& memory) {
  using kernel::Direction;
  const View dz = like(memory, call.dy);
  run(kernel::Sum{call.output.x ? call.output.x : call.dy, {}, dz}, memory);
  if (call.output.x)
    run(kernel::ActivateBackward{{call.output.activation, call.output.terms, dz, call.dy}, call.through_statistics},
        memory);
  if (call.dweights) {
    clear(memory, call.dweights);
    run(kernel::Convolve{Direction::weight_gradient, call.window, call.groups, written_out(memory, call.input),
                         call.dweights.reshaped(call.weights.images, call.weights.shape), dz},
        memory);
  }
  if (!call.dx) return;
  fill(memory, call.dx, [&](int64_t index) { return memory.value_or(call.earlier, index, 0); });
  run(kernel::Convolve{Direction::input_gradient, call.window, call.groups, call.dx, call.weights, dz, true}, memory);
  if (call.sums)
    run(kernel::GradientReduce{{call.input.activation, call.input.terms, call.input.x, call.dx}, {call.sums}}, memory);
}

void run(const kernel::Pool& call, Memory& memory) {
  fill(memory, call.y, [](int64_t) { return -HUGE_VAL; });
  for_each_tie(call.walk, call.x, call.y, [&](int64_t from, int64_t to, int position) {
    if (memory.at(call.x, from) <= memory.at(call.y, to)) return;
    memory.at(call.y, to) = memory.at(call.x, from);
    if (call.winners) memory.at(call.winners, to) = position;
  });
}

void run(const kernel::PoolBackward& call, Memory& memory) {
  clear(memory, call.dx);
  for_each_tie(call.walk, call.dx, call.dy, [&](int64_t from, int64_t to, int position) {
    if (memory.at(call.winners, to) == position) memory.at(call.dx, from) += memory.at(call.dy, to);
  });
}

void run(const kernel::Upsample& call, Memory& memory) {
  for_each_tie(call.walk, call.y, call.x, [&](int64_t copy, int64_t source, int) {
    memory.at(call.y, copy) = call.gain * memory.at(call.x, source);
  });
}

void run(const kernel::UpsampleBackward& call, Memory& memory) {
  clear(memory, call.dx);
  for_each_tie(call.walk, call.dy, call.dx, [&](int64_t copy, int64_t source, int) {
    memory.at(call.dx, source) += call.gain * memory.at(call.dy, copy);
  });
}

/// The mask is the product's own, since it has no other definition. Its statistics have a test of their own.
void run(const kernel::Drop& call, Memory& memory) {
  const auto scalars = memory.load<StepScalars>(call.scalars);
  const int64_t per_image = call.x.elements() / call.x.images;
  fill(memory, call.y, [&](int64_t index) {
    const int64_t element = index % per_image / call.x.shape.channels * call.channels + index % call.x.shape.channels;
    const bool kept = DropoutMask(scalars, call.layer, index / per_image, call.probability).factor(element) > 0;
    return kept ? memory.at(call.x, index) / (1.0 - call.probability) : 0;
  });
}

void run(const kernel::Accumulate& call, Memory& memory) {
  std::vector<double> sums(call.total.elements());
  for (int64_t index = 0; index < call.gradient.elements(); ++index)
    sums[index % sums.size()] += memory.at(call.gradient, index);
  fill(memory, call.total, [&](int64_t index) { return memory.at(call.total, index) + sums[index]; });
  if (!call.loss_scale) return;
  auto scale = memory.load<LossScale>(call.loss_scale);
  for (const double sum : sums) {
    const auto size = static_cast<float>(std::abs(sum));
    scale.largest = std::isfinite(size) ? std::max(scale.largest, size) : INFINITY;
  }
  memory.store(call.loss_scale, scale);
}

void run(const kernel::SgdStep& call, Memory& memory) {
  const double rate = memory.load<StepScalars>(call.scalars).learning_rate * call.rule.rate_scale;
  const LossScale scale = call.loss_scale ? memory.load<LossScale>(call.loss_scale) : LossScale{1};
  for (int64_t index = 0; index < call.values.elements() && std::isfinite(scale.largest); ++index) {
    double& value = memory.at(call.values, index);
    double& velocity = memory.at(call.velocity, index);
    velocity += memory.value_or(call.gradient, index, 0) / scale.scale;
    if (index < call.decaying) velocity += value * call.rule.decay * call.rule.batch;
    value -= rate / call.rule.batch * velocity;
    velocity *= call.rule.momentum;
    if (call.working && index < call.decaying) memory.at(call.working, index) = value;
  }
  if (call.gradient) clear(memory, call.gradient);
}

/// The rule is the product's own, and has a test of its own.
void run(const kernel::AdjustLossScale& call, Memory& memory) {
  auto scale = memory.load<LossScale>(call.loss_scale);
  scale.adjust();
  memory.store(call.loss_scale, scale);
}

}  // namespace

void fill(Memory& memory, const View& view, const std::function<double(int64_t)>& value) {
  for (int64_t index = 0; index < view.elements(); ++index) memory.at(view, index) = value(index);
}

View written_out(Memory& memory, const kernel::Activated& tensor) {
  const View y = like(memory, tensor.x);
  run(kernel::Activate{tensor.activation, tensor.terms, tensor.x, {}, y}, memory);
  return y;
}

void clear(Memory& memory, const View& view) {
  fill(memory, view, [](int64_t) { return 0.0; });
}

void for_each_tie(const WindowWalk& walk, const View& large, const View& small,
                  const std::function<void(int64_t, int64_t, int)>& tie) {
  const auto [channels, height, width] = large.shape;
  for (int64_t index = 0; index < small.elements(); ++index) {
    const int64_t pixel = index / channels;
    const int64_t image = pixel / small.shape.width / small.shape.height;
    for (int position = 0; position < walk.down.size * walk.across.size; ++position) {
      const int64_t row = pixel / small.shape.width % small.shape.height * walk.down.stride - walk.down.padding +
                          position / walk.across.size;
      const int64_t column =
          pixel % small.shape.width * walk.across.stride - walk.across.padding + position % walk.across.size;
      if (row < 0 || row >= height || column < 0 || column >= width) continue;
      tie(((image * height + row) * width + column) * channels + index % channels, index, position);
    }
  }
}

void run_kernel(const Kernel& kernel, Memory& memory) {
  std::visit([&](const auto& kind) { run(kind, memory); }, kernel);
}

}  // namespace snugnet::reference
