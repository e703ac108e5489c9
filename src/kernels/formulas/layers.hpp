#pragma once

#include "kernels/formulas/formula.hpp"

namespace snugnet {

/// The divisor of an average pool's output.
SNUGNET_PORTABLE float window_cells(const WindowWalk& walk, bool counts_padding, int64_t output) {
  return counts_padding ? static_cast<float>(walk.down.size) * static_cast<float>(walk.across.size)
                        : static_cast<float>(walk.input_count(output));
}

template <class Element>
struct Formula<kernel::Average, Element> {
  WindowWalk walk;
  bool counts_padding;
  Tensor<Element> x;

  Formula(const kernel::Average& call, const Addresses& at)
      : walk(call.walk), counts_padding(call.counts_padding), x(at.tensor<Element>(call.x)) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    float sum = 0;
    walk.for_each_input(pixel, [&](int64_t input, int) { sum += x(input, channel); });
    return sum / window_cells(walk, counts_padding, pixel);
  }
};

template <class Element>
struct Formula<kernel::AverageBackward, Element> {
  WindowWalk walk;
  bool counts_padding;
  Tensor<Element> dy;

  Formula(const kernel::AverageBackward& call, const Addresses& at)
      : walk(call.walk), counts_padding(call.counts_padding), dy(at.tensor<Element>(call.dy)) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    float sum = 0;
    walk.for_each_output(
        pixel, [&](int64_t output, int) { sum += dy(output, channel) / window_cells(walk, counts_padding, output); });
    return sum;
  }
};

template <class Element>
struct Formula<kernel::Lrn, Element> {
  ResponseRule rule;
  Tensor<Element> x;

  Formula(const kernel::Lrn& call, const Addresses& at) : rule(call.rule), x(at.tensor<Element>(call.x)) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    return LocalResponseAt<Element>{rule, x[pixel], x.channels}.value(channel);
  }
};

template <class Element>
struct Formula<kernel::LrnBackward, Element> {
  ResponseRule rule;
  Tensor<Element> x, dy;

  Formula(const kernel::LrnBackward& call, const Addresses& at)
      : rule(call.rule), x(at.tensor<Element>(call.x)), dy(at.tensor<Element>(call.dy)) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    return LocalResponseAt<Element>{rule, x[pixel], x.channels}.gradient(channel, dy[pixel]);
  }
};

/// One pixel under NormaliseChannels: each channel has a weight, and its share of their sum.
template <class Element>
class ChannelShares {
 public:
  SNUGNET_PORTABLE ChannelShares(bool softmax, const Element* x, int channels)
      : softmax_(softmax), x_(x), largest_(x[0]), sum_(softmax_ ? 0 : 1e-4F) {
    for (int channel = 1; channel < channels; ++channel) largest_ = greater(largest_, x[channel]);
    for (int channel = 0; channel < channels; ++channel) sum_ += weight(channel);
  }

  SNUGNET_PORTABLE float share(int channel) const { return weight(channel) / sum_; }
  /// The slope of the weight, over the sum.
  SNUGNET_PORTABLE float slope(int channel) const {
    return softmax_ ? share(channel) : weight(channel) > 0 ? 1 / sum_ : 0;
  }

 private:
  SNUGNET_PORTABLE float weight(int channel) const {
    const float value = x_[channel];
    return softmax_ ? expf(value - largest_) : greater(value, 0);
  }

  bool softmax_;
  const Element* x_;
  float largest_;
  float sum_;
};

template <class Element>
struct Formula<kernel::NormaliseChannels, Element> {
  bool softmax;
  Tensor<Element> x;

  Formula(const kernel::NormaliseChannels& call, const Addresses& at)
      : softmax(call.softmax), x(at.tensor<Element>(call.x)) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    return ChannelShares<Element>(softmax, x[pixel], x.channels).share(channel);
  }
};

template <class Element>
struct Formula<kernel::NormaliseChannelsBackward, Element> {
  bool softmax;
  Tensor<Element> x, dy;

  Formula(const kernel::NormaliseChannelsBackward& call, const Addresses& at)
      : softmax(call.softmax), x(at.tensor<Element>(call.x)), dy(at.tensor<Element>(call.dy)) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    const ChannelShares<Element> shares(softmax, x[pixel], x.channels);
    float mean = 0;
    for (int other = 0; other < x.channels; ++other) mean += shares.share(other) * dy(pixel, other);
    return shares.slope(channel) * (dy(pixel, channel) - mean);
  }
};

template <class Element>
struct Formula<kernel::SpaceToDepth, Element> {
  BlockLattice lattice;
  bool spreads;
  Tensor<Element> x, y;

  Formula(const kernel::SpaceToDepth& call, const Addresses& at)
      : lattice(call.lattice), spreads(call.spreads), x(at.tensor<Element>(call.x)), y(at.tensor<Element>(call.y)) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    const int64_t own = channel * y.area() + pixel % y.area();
    return x.planar(pixel / y.area(), spreads ? lattice.folded_place(own) : lattice.spread_place(own));
  }
};

template <class Element>
struct Formula<kernel::LocallyConnected, Element> {
  kernel::Direction direction;
  int size;
  int64_t images;
  Tensor<Element> x, y;
  const Element* weights;
  const float* bias;

  Formula(const kernel::LocallyConnected& call, const Addresses& at)
      : direction(call.direction),
        size(call.size),
        images(call.x.images),
        x(at.tensor<Element>(call.x)),
        y(at.tensor<Element>(call.y)),
        weights(at.of<Element>(call.weights)),
        bias(at.of<float>(call.bias)) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    if (direction == kernel::Direction::weight_gradient) return weight_gradient(channel);
    const bool forward = direction == kernel::Direction::forward;
    const Place own = x.place(pixel);
    float sum = forward ? bias[filter(own, channel)] : 0;
    for (int cell = 0; cell < size * size; ++cell) {
      const Place other = moved(own, cell, forward ? 1 : -1);
      if (!x.holds(other)) continue;
      const float weight = weights[filter(forward ? own : other, channel) * size * size + cell];
      sum += weight * (forward ? x(other, channel) : y(other, channel));
    }
    return sum;
  }

 private:
  SNUGNET_PORTABLE int64_t filter(const Place& output, int channel) const {
    return (int64_t{output.row} * x.width + output.column) * x.channels + channel;
  }

  /// From an output to the input under a cell of its filter, or with a `sign` of -1 the other way.
  SNUGNET_PORTABLE Place moved(const Place& from, int cell, int sign) const {
    return {from.image, from.row + sign * (cell / size - size / 2), from.column + sign * (cell % size - size / 2)};
  }

  SNUGNET_PORTABLE float weight_gradient(int index) const {
    const int cells = size * size;
    const int64_t first_bias = x.area() * x.channels * cells;
    const bool of_bias = index >= first_bias;
    const int64_t own = of_bias ? index - first_bias : index / cells;
    const auto channel = static_cast<int>(own % x.channels);
    float sum = 0;
    for (Place output = x.place(own / x.channels); output.image < images; ++output.image) {
      const Place input = moved(output, index % cells, 1);
      sum += y(output, channel) * (of_bias ? 1 : x.holds(input) ? x(input, channel) : 0);
    }
    return sum;
  }
};

}  // namespace snugnet
