// The layers of kernels/formula_kernels.hpp. Gradients are scattered here, where the product gathers them.

#include <cmath>
#include <numeric>

#include "maths/random.hpp"
#include "reference/memory.hpp"

namespace snugnet::reference {
namespace {

using Row = std::vector<double>;

Row pixel_of(Memory& memory, const View& view, int64_t pixel) {
  Row row(view.shape.channels);
  for (int64_t channel = 0; channel < std::ssize(row); ++channel)
    row[channel] = memory.at(view, pixel * row.size() + channel);
  return row;
}

void map_pixels(Memory& memory, const kernel::Map& call, const std::function<Row(const Row&)>& map) {
  for (int64_t pixel = 0; pixel < call.x.pixels(); ++pixel) {
    const Row row = map(pixel_of(memory, call.x, pixel));
    for (size_t channel = 0; channel < row.size(); ++channel)
      memory.at(call.y, pixel * row.size() + channel) = row[channel];
  }
}

/// By finite differences from the left.
void map_pixels_backward(Memory& memory, const kernel::MapBackward& call, const std::function<Row(const Row&)>& map) {
  constexpr double step = 1e-8;
  for (int64_t pixel = 0; pixel < call.x.pixels(); ++pixel) {
    const Row x = pixel_of(memory, call.x, pixel);
    const Row dy = pixel_of(memory, call.dy, pixel);
    const auto objective = [&](const Row& at) {
      return std::inner_product(dy.begin(), dy.end(), map(at).begin(), 0.0);
    };
    const double here = objective(x);
    for (size_t channel = 0; channel < x.size(); ++channel) {
      Row moved = x;
      moved[channel] -= step;
      memory.at(call.dx, pixel * x.size() + channel) = (here - objective(moved)) / step;
    }
  }
}

Row damped(const ResponseRule& rule, const Row& x) {
  Row y;
  for (int64_t channel = 0; channel < std::ssize(x); ++channel) {
    const auto first = x.begin() + std::max<int64_t>(channel - (rule.size - 1) / 2, 0);
    const auto end = x.begin() + std::min<int64_t>(channel + rule.size / 2 + 1, std::ssize(x));
    const double squares =
        std::inner_product(first, end, first, 0.0) / static_cast<double>(rule.averages ? end - first : 1);
    y.push_back(x[channel] * std::pow(rule.kappa + rule.alpha * squares, -rule.beta));
  }
  return y;
}

Row shared_out(bool softmax, Row x) {
  for (double& value : x) value = softmax ? std::exp(value) : std::max(value, 0.0);
  const double sum = std::accumulate(x.begin(), x.end(), softmax ? 0 : 1e-4);
  for (double& value : x) value /= sum;
  return x;
}

/// Each window's divisor, by the index in `small`.
Row window_cells(const WindowWalk& walk, bool counts_padding, const View& large, const View& small) {
  Row cells(small.elements(), counts_padding ? walk.down.size * walk.across.size : 0);
  if (!counts_padding) for_each_tie(walk, large, small, [&](int64_t, int64_t to, int) { ++cells[to]; });
  return cells;
}

/// Calls visit(image, row, column, channel).
void for_each_place(const View& view, const std::function<void(int64_t, int64_t, int64_t, int64_t)>& visit) {
  const auto [channels, height, width] = view.shape;
  for (int64_t index = 0; index < view.elements(); ++index) {
    visit(index / channels / width / height, index / channels / width % height, index / channels % width,
          index % channels);
  }
}

}  // namespace

void run(const kernel::ImageMoments& call, Memory& memory) {
  const auto [channels, height, width] = call.bytes.shape;
  for (int64_t slot = 0; slot < call.slots(); ++slot) {
    Row values;
    for (int64_t pixel = 0; pixel < height * width; ++pixel) {
      values.push_back(memory.at(call.bytes, slot / channels, 0, pixel, slot % channels));
    }
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    double variance = 0;
    for (const double value : values) variance += std::pow(value - mean, 2) / static_cast<double>(values.size());
    memory.at(call.moments, slot / channels, 0, 0, slot % channels) = mean / 255;
    memory.at(call.moments, slot / channels, 0, 0, channels + slot % channels) = 255 / (std::sqrt(variance) + 1e-5);
  }
}

void run(const kernel::LoadScaled& call, Memory& memory) {
  clear(memory, call.y);
  for_each_place(call.bytes, [&](int64_t image, int64_t row, int64_t column, int64_t channel) {
    double value = memory.at(call.bytes, image, row, column, channel) / 255;
    if (call.moments) {
      value = (value - memory.at(call.moments, image, 0, 0, channel)) *
              memory.at(call.moments, image, 0, 0, call.bytes.shape.channels + channel);
    }
    const Line& line = call.lines[static_cast<int>(channel)];
    memory.at(call.y, image, row, column, channel) = line.gain * value + line.offset;
  });
}

/// The draws are the product's own, since they have no other definition.
void run(const kernel::Cut& call, Memory& memory) {
  clear(memory, call.y);
  const Size spare = {call.x.shape.height - call.y.shape.height, call.x.shape.width - call.y.shape.width};
  for_each_place(call.y.channels(0, call.x.shape.channels),
                 [&](int64_t image, int64_t row, int64_t column, int64_t channel) {
                   Size from = {spare.height / 2 + row, spare.width / 2 + column};
                   if (call.scalars) {
                     const auto scalars = memory.load<StepScalars>(call.scalars);
                     Random random(scalars.seed, Draw::crop, scalars.iteration, scalars.first_image + image);
                     from = {random.below(spare.height + 1) + row, random.below(spare.width + 1)};
                     from.width += call.may_flip && random.coin() ? call.y.shape.width - 1 - column : column;
                   }
                   memory.at(call.y, image, row, column, channel) =
                       call.line.gain * memory.at(call.x, image, from.height, from.width, channel) + call.line.offset;
                 });
}

void run(const kernel::Average& call, Memory& memory) {
  const Row cells = window_cells(call.walk, call.counts_padding, call.x, call.y);
  clear(memory, call.y);
  for_each_tie(call.walk, call.x, call.y,
               [&](int64_t from, int64_t to, int) { memory.at(call.y, to) += memory.at(call.x, from) / cells[to]; });
}

void run(const kernel::AverageBackward& call, Memory& memory) {
  const Row cells = window_cells(call.walk, call.counts_padding, call.dx, call.dy);
  clear(memory, call.dx);
  for_each_tie(call.walk, call.dx, call.dy,
               [&](int64_t from, int64_t to, int) { memory.at(call.dx, from) += memory.at(call.dy, to) / cells[to]; });
}

void run(const kernel::SumPixels& call, Memory& memory) {
  clear(memory, call.y);
  const View a = written_out(memory, call.a);
  for_each_place(a, [&](int64_t image, int64_t row, int64_t column, int64_t channel) {
    memory.at(call.y, image, 0, 0, channel) += call.gain * memory.at(a, image, row, column, channel) *
                                               (call.b ? memory.at(call.b, image, row, column, channel) : 1);
  });
}

void run(const kernel::Lrn& call, Memory& memory) {
  map_pixels(memory, call, [&](const Row& x) { return damped(call.rule, x); });
}

void run(const kernel::LrnBackward& call, Memory& memory) {
  map_pixels_backward(memory, call, [&](const Row& x) { return damped(call.rule, x); });
}

void run(const kernel::NormaliseChannels& call, Memory& memory) {
  map_pixels(memory, call, [&](const Row& x) { return shared_out(call.softmax, x); });
}

void run(const kernel::NormaliseChannelsBackward& call, Memory& memory) {
  map_pixels_backward(memory, call, [&](const Row& x) { return shared_out(call.softmax, x); });
}

void run(const kernel::SpaceToDepth& call, Memory& memory) {
  const View& spread = call.spreads ? call.y : call.x;
  const View& folded = call.spreads ? call.x : call.y;
  const auto [channels, height, width, stride] = call.lattice;
  const int64_t planes = channels / stride / stride;
  for (int64_t image = 0; image < spread.images; ++image) {
    int64_t next = 0;
    for (int64_t cell = 0; cell < stride * stride; ++cell) {
      for (int64_t row = cell / stride; row < planes * height * stride; row += stride) {
        for (int64_t column = cell % stride; column < width * stride; column += stride) {
          double& wide = memory.planar(spread, image, row * width * stride + column);
          double& deep = memory.planar(folded, image, next++);
          (call.spreads ? wide : deep) = call.spreads ? deep : wide;
        }
      }
    }
  }
}

void run(const kernel::Multiply& call, Memory& memory) {
  const Shape gate = call.gate.shape;
  const View x = call.gate ? written_out(memory, call.input) : View{};
  for_each_place(call.y, [&](int64_t image, int64_t row, int64_t column, int64_t channel) {
    double& y = memory.at(call.y, image, row, column, channel);
    y = call.addend ? call.gain * memory.at(call.addend, image, 0, 0, channel) : 0;
    if (x)
      y += memory.at(x, image, row, column, channel) *
           memory.at(call.gate, image, row % gate.height, column % gate.width, channel);
  });
}

void run(const kernel::Overlay& call, Memory& memory) {
  fill(memory, call.y, [&](int64_t index) { return memory.value_or(call.base, index, 0); });
  const Shape x = call.x.shape;
  const Shape y = call.y.shape;
  const View common = call.y.reshaped(
      call.y.images, {std::min(x.channels, y.channels), std::min(x.height, y.height), std::min(x.width, y.width)});
  for_each_place(common, [&](int64_t image, int64_t row, int64_t column, int64_t channel) {
    const auto at = [&](const View& view) -> double& {
      return memory.at(view, image, row * (view.shape.height / common.shape.height),
                       column * (view.shape.width / common.shape.width), channel);
    };
    at(call.y) += at(call.x);
  });
}

void run(const kernel::LocallyConnected& call, Memory& memory) {
  using kernel::Direction;
  const Shape shape = call.x.shape;
  const int64_t cells = int64_t{call.size} * call.size;
  clear(memory, call.result());
  for_each_place(call.y, [&](int64_t image, int64_t row, int64_t column, int64_t channel) {
    const int64_t filter = (row * shape.width + column) * shape.channels + channel;
    double& y = memory.at(call.y, image, row, column, channel);
    if (call.direction == Direction::forward) y = memory.at(call.bias, filter);
    if (call.direction == Direction::weight_gradient) memory.at(call.weights, values_in(shape) * cells + filter) += y;
    for (int64_t cell = 0; cell < cells; ++cell) {
      const Size at = {row - call.size / 2 + cell / call.size, column - call.size / 2 + cell % call.size};
      if (at.height < 0 || at.height >= shape.height || at.width < 0 || at.width >= shape.width) continue;
      double& x = memory.at(call.x, image, at.height, at.width, channel);
      double& weight = memory.at(call.weights, filter * cells + cell);
      if (call.direction == Direction::forward) y += x * weight;
      if (call.direction == Direction::input_gradient) x += y * weight;
      if (call.direction == Direction::weight_gradient) weight += y * x;
    }
  });
}

void run(const kernel::AdamStep& call, Memory& memory) {
  const auto scalars = memory.load<StepScalars>(call.scalars);
  const LossScale scale = call.loss_scale ? memory.load<LossScale>(call.loss_scale) : LossScale{1};
  const AdamRule& rule = call.rule;
  for (int64_t index = 0; index < call.values.elements() && std::isfinite(scale.largest); ++index) {
    double& value = memory.at(call.values, index);
    double& squares = memory.at(call.squares, index);
    const double gradient =
        memory.at(call.gradient, index) / scale.scale + (index < call.decaying ? rule.decay * value : 0);
    double step = gradient / (std::sqrt(squares + gradient * gradient) + rule.epsilon);
    if (call.mean) {
      double& mean = memory.at(call.mean, index);
      mean += (1.0 - rule.beta1) * (gradient - mean);
      squares += (1.0 - rule.beta2) * (gradient * gradient - squares);
      step = mean / scalars.bias_correction1 / (std::sqrt(squares / scalars.bias_correction2) + rule.epsilon);
    } else {
      squares += gradient * gradient;
    }
    if (index < call.decaying) value *= 1 - double{scalars.learning_rate} * rule.rate_scale * rule.decoupled_decay;
    value -= scalars.learning_rate * rule.rate_scale * step;
    if (index < call.working.elements()) memory.at(call.working, index) = value;
  }
  clear(memory, call.gradient);
}

void run(const kernel::Ema& call, Memory& memory) {
  const auto scalars = memory.load<StepScalars>(call.scalars);
  for (int64_t index = 0; index < call.values.elements(); ++index) {
    double& value = memory.at(call.values, index);
    double& average = memory.at(call.average, index);
    average += scalars.towards_weights * (value - average);
    value += scalars.towards_average * (average - value);
    if (scalars.towards_average > 0 && index < call.working.elements()) memory.at(call.working, index) = value;
  }
}

}  // namespace snugnet::reference
