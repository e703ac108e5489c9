#pragma once

#include <algorithm>

#include "kernels/activation_kernels.hpp"
#include "kernels/formula_kernels.hpp"

// Convolutions, alone and fused with their neighbours. They follow the conventions of kernels/kernels.hpp.
namespace snugnet::kernel {

/// How a kernel can run on a part of the mini-batch at a time.
struct Slicing {
  int64_t images = 1;
  Bytes sliced_bytes = 0;  // of the smallest operand that is cut
  Bytes whole_bytes = 0;   // of those that every slice needs whole
  bool partial = false;    // each slice writes only its share of a sum, which the next call adds up
};

/// All that tells one convolution from another, wherever its tensors lie.
struct ConvolutionProblem {
  Direction direction;
  Window window;
  int64_t groups;
  bool accumulate;
  DataType type;
  int64_t images;
  Shape x, y;
  bool allows_tf32 = true;

  bool is_depthwise() const { return groups > 1 && groups == x.channels && groups == y.channels; }
  bool is_pointwise() const { return window == Window{}; }

  /// Of each pair of an input and an output channel.
  double products() const {
    return static_cast<double>(images * y.height * y.width * window.size.height * window.size.width);
  }
  /// Matrix products with fewer channels than the tile take as long as those with that many.
  double tiled_flops(int64_t channel_tile) const {
    const int64_t pairs = std::max(y.channels, channel_tile) * std::max(x.channels / groups, channel_tile);
    return is_depthwise() ? 0 : 2 * products() * static_cast<double>(pairs);
  }
  /// A depthwise convolution is no matrix product.
  double instructions() const { return is_depthwise() ? 1.6 * products() * static_cast<double>(groups) : 0; }

  auto operator<=>(const ConvolutionProblem&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Computes one of y, x and weights from the other two. Going backward, y is dy and the result is a gradient.
/// All three are packed.
struct Convolve {
  static constexpr std::string_view name = "convolve";
  static constexpr int launches = 2;
  Direction direction = Direction::forward;
  Window window;
  int64_t groups = 1;
  View x, weights, y;
  bool accumulate = false;  // input_gradient only: add to x
  bool allows_tf32 = true;

  ConvolutionProblem problem() const {
    return {direction, window, groups, accumulate, x.type, x.images, x.shape, y.shape, allows_tf32};
  }

  double flops(int64_t channel_tile) const { return problem().tiled_flops(channel_tile); }
  double instructions() const { return problem().instructions(); }
  StreamId stream() const { return direction == Direction::weight_gradient ? StreamId::weights : StreamId::main; }
  Slicing slicing() const {
    return {x.images, std::min(x.extent(), y.extent()), weights.extent(), direction == Direction::weight_gradient};
  }
  Convolve slice(int64_t first_image, int64_t images) const {
    return {
        direction,  window,     groups, x.some_images(first_image, images), weights, y.some_images(first_image, images),
        accumulate, allows_tf32};
  }

  static void operands(auto& self, const auto& use) {
    const auto access = [&](Direction computes) {
      return self.direction != computes ? Access::read : self.accumulate ? Access::update : Access::write;
    };
    use(access(Direction::input_gradient), self.x);
    use(access(Direction::weight_gradient), self.weights);
    use(access(Direction::forward), self.y);
  }
};

/// A convolution with the activation before it, and the batch norm reduce after it if `sums` is present. Those count
/// from zero. The tensors are packed.
struct FusedConvolve {
  static constexpr std::string_view name = "fused convolve";
  Window window;
  int64_t groups = 1;
  Activated input;
  View weights, y;
  PartialSums sums;

  ConvolutionProblem problem() const {
    return {Direction::forward, window, groups, false, y.type, y.images, input.x.shape, y.shape};
  }
  double flops(int64_t channel_tile) const { return problem().tiled_flops(channel_tile / 4); }
  double instructions() const { return problem().instructions() + 12 * static_cast<double>(input.x.elements()); }
  FusedConvolve replay() const { return {window, groups, input, weights, y}; }

  static void operands(auto& self, const auto& use) {
    Activated::operands(self.input, use);
    use(Access::read, self.weights);
    use(Access::write, self.y, self.sums.memory);
  }
};

/// ActivateBackward, both of a convolution's gradients, and the GradientReduce of its input, in one pass. Each result
/// may be absent. Only dy and `earlier` need not be packed.
struct FusedConvolveBackward {
  static constexpr std::string_view name = "fused convolve backward";
  Window window;
  int64_t groups = 1;
  Activated input;
  View weights;
  Activated output;  // its x is the bare convolution. If that is absent, dy is its gradient already
  View dy, through_statistics;
  View earlier, dx;  // dx = earlier + the input's gradient. It may be `earlier`
  View sums;         // the memory of PartialSums
  View dweights;     // fp32: one gradient after another, which add up to the whole
  int shares = 1;    // of those two

  ConvolutionProblem problem() const {
    const Direction direction = dx ? Direction::input_gradient : Direction::weight_gradient;
    return {direction, window, groups, false, dy.type, dy.images, (dx ? dx : input.x).shape, dy.shape};
  }
  int gradients() const { return (dx ? 1 : 0) + (dweights ? 1 : 0); }
  double flops(int64_t channel_tile) const { return gradients() * problem().tiled_flops(channel_tile / 4); }
  double instructions() const {
    return gradients() * problem().instructions() + 24 * static_cast<double>(input.x.elements() + dy.elements());
  }

  static void operands(auto& self, const auto& use) {
    Activated::operands(self.input, use);
    Activated::operands(self.output, use);
    use(Access::read, self.weights, self.dy, self.through_statistics, self.earlier);
    use(Access::write, self.dx, self.sums, self.dweights);
  }
};

}  // namespace snugnet::kernel
