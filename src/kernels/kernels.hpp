#pragma once

#include <algorithm>
#include <string_view>
#include <type_traits>
#include <variant>

#include "kernels/formula_kernels.hpp"
#include "maths/batch_norm.hpp"

// Everything that a backend can be asked to do. Each kernel names its operands once, in operands(), and states the
// traits in which it is unusual (see traits.hpp). That is all that the planner and the validator know of it. "d" marks
// a gradient. An output may be the very view of an input only where the comment says so.
namespace snugnet::kernel {

/// y = bytes / 255. Channels of y beyond those of `bytes` become zero. Both are packed.
struct LoadImages {
  static constexpr std::string_view name = "load images";
  View bytes, y;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.bytes);
    use(Access::write, self.y);
  }
};

/// Zeroes a packed view.
struct Clear {
  static constexpr std::string_view name = "clear";
  View y;

  static void operands(auto& self, const auto& use) { use(Access::write, self.y); }
};

/// Copies a packed view's bytes. Either side may be in host memory.
struct Copy {
  static constexpr std::string_view name = "copy";
  View from, to;
  bool to_host = false;

  StreamId stream() const { return to_host ? StreamId::outbound : StreamId::inbound; }

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.from);
    use(Access::write, self.to);
  }
};

/// y = a + b, or a copy of a if b is absent. y may be either.
struct Sum {
  static constexpr std::string_view name = "sum";
  View a, b, y;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.a, self.b);
    use(Access::write, self.y);
  }
};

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

  ConvolutionProblem problem() const {
    return {direction, window, groups, accumulate, x.type, x.images, x.shape, y.shape};
  }

  /// A dense convolution with fewer channels than the tile takes as long as one with that many.
  double flops(int64_t channel_tile) const {
    const int64_t tile = groups == 1 ? channel_tile : 1;
    return 2 * static_cast<double>(y.pixels()) * static_cast<double>(std::max(y.shape.channels, tile)) *
           static_cast<double>(std::max(weights.shape.channels, tile) * weights.shape.height * weights.shape.width);
  }
  StreamId stream() const { return direction == Direction::weight_gradient ? StreamId::weights : StreamId::main; }
  Slicing slicing() const {
    return {x.images, std::min(x.extent(), y.extent()), weights.extent(), direction == Direction::weight_gradient};
  }
  Convolve slice(int64_t first_image, int64_t images) const {
    return {direction, window, groups, x.some_images(first_image, images), weights, y.some_images(first_image, images),
            accumulate};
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

/// Two sums over pixels for each channel, kept apart for each share of the pixels. A reduce call writes them, in the
/// backend's own layout, and a finish call adds up the shares in a fixed order.
struct PartialSums {
  View memory;
  int shares = 1;
  int64_t pixels = 0;
};

/// The sums of x - origin and of its square. The origin is x's first pixel.
struct BatchNormReduce {
  static constexpr std::string_view name = "batch norm reduce";
  View x;
  PartialSums sums;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x);
    use(Access::write, self.sums.memory);
  }
};

/// Each channel's mean and variance, from those sums. They move the running statistics, if those are present.
struct BatchNormFinish {
  static constexpr std::string_view name = "batch norm finish";
  PartialSums sums;
  View origin, mean, variance, running_mean, running_variance;
  float momentum = 0;  // how far they move them

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.sums.memory, self.origin);
    use(Access::write, self.mean, self.variance);
    use(Access::update, self.running_mean, self.running_variance);
  }
};

/// The views behind a ChannelTerms.
struct Terms {
  View bias, scale, mean, variance;
  float epsilon = 0;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.bias, self.scale, self.mean, self.variance);
  }
};

/// y = activation(terms(x)) + residual. y may be x.
struct Activate {
  static constexpr std::string_view name = "activate";
  Activation activation = Activation::linear;
  Terms terms;
  View x, residual, y;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x, self.residual);
    Terms::operands(self.terms, use);
    use(Access::write, self.y);
  }
};

/// What gives g, the gradient just before Activate's activation. That of its output is dy + more_dy.
struct ActivationGradient {
  Activation activation = Activation::linear;
  Terms terms;
  View x, dy, more_dy;
};

/// The sums of g and of g * (x - mean).
struct GradientReduce : ActivationGradient {
  static constexpr std::string_view name = "gradient reduce";
  PartialSums sums;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x, self.dy, self.more_dy);
    Terms::operands(self.terms, use);
    use(Access::write, self.sums.memory);
  }
};

/// Adds to the gradients of the bias and the scale, from those sums. `through_statistics` gets a Line for each channel:
/// the part of x's gradient that flows through its mean and variance. Each of the three may be absent.
struct GradientFinish {
  static constexpr std::string_view name = "gradient finish";
  PartialSums sums;
  Terms terms;
  int64_t channels = 0;
  View dbias, dscale, through_statistics;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.sums.memory);
    Terms::operands(self.terms, use);
    use(Access::update, self.dbias, self.dscale);
    use(Access::write, self.through_statistics);
  }
};

/// Replaces x with its gradient. Without `through_statistics`, the mean and the variance count as constants.
struct ActivateBackward : ActivationGradient {
  static constexpr std::string_view name = "activate backward";
  View through_statistics;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.dy, self.more_dy, self.through_statistics);
    Terms::operands(self.terms, use);
    use(Access::update, self.x);
  }
};

inline WindowWalk walk_of(const Window& window, Size inputs, Size outputs) {
  const auto slide = [](auto... lengths) { return AxisSlide{static_cast<int>(lengths)...}; };
  return {slide(window.size.height, window.stride.height, window.padding.top, inputs.height, outputs.height),
          slide(window.size.width, window.stride.width, window.padding.left, inputs.width, outputs.width)};
}

/// `winners`, if present, gets each maximum's position in its window, as packed uint8 or uint16.
struct Pool {
  static constexpr std::string_view name = "pool";
  WindowWalk walk;
  View x, y, winners;

  Pool replay() const { return {walk, x, y}; }

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x);
    use(Access::write, self.y, self.winners);
  }
};

struct PoolBackward {
  static constexpr std::string_view name = "pool backward";
  WindowWalk walk;
  View dy, winners, dx;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.dy, self.winners);
    use(Access::write, self.dx);
  }
};

/// Repeats each pixel of x, times `gain`, over its window in y: the walk's inputs are y's pixels.
struct Upsample {
  static constexpr std::string_view name = "upsample";
  WindowWalk walk;
  float gain = 1;
  View x, y;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x);
    use(Access::write, self.y);
  }
};

struct UpsampleBackward {
  static constexpr std::string_view name = "upsample backward";
  WindowWalk walk;
  float gain = 1;
  View dy, dx;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.dy);
    use(Access::write, self.dx);
  }
};

/// y, one pixel for each image, is `gain` times the sum over the image of a * b, or of a if b is absent.
struct SumPixels {
  static constexpr std::string_view name = "sum pixels";
  float gain = 1;
  View a, b, y;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.a, self.b);
    use(Access::write, self.y);
  }
};

/// Multiplies by the layer's DropoutMask. It is its own backward pass.
struct Drop {
  static constexpr std::string_view name = "drop";
  float probability = 0;
  int layer = 0;
  View scalars, x, y;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.scalars, self.x);
    use(Access::write, self.y);
  }
};

/// Writes all of the packed dx, times the LossScale if one is present, and adds the loss times `share` to `loss`.
/// `targets` holds each image's list as the bytes of one pixel.
struct YoloLoss {
  static constexpr std::string_view name = "yolo loss";
  YoloGrid grid;
  YoloLossRules rules;
  float share = 1;
  View x, targets, loss_scale, dx, loss;

  int64_t targets_per_image() const { return targets.shape.channels / static_cast<int64_t>(sizeof(TargetBox)); }

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x, self.targets, self.loss_scale);
    use(Access::write, self.dx);
    use(Access::update, self.loss);
  }
};

/// Writes the decoded values of every slot. `boxes` is fp32, and each image's slots are the channels of one pixel.
struct YoloDecode {
  static constexpr std::string_view name = "yolo decode";
  YoloGrid grid;
  View x, boxes;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x);
    use(Access::write, self.boxes);
  }
};

/// Adds a packed gradient to its fp32 total, and shows it to the LossScale if one is present.
struct Accumulate {
  static constexpr std::string_view name = "accumulate";
  View gradient, total, loss_scale;

  static StreamId stream() { return StreamId::weights; }

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.gradient);
    use(Access::update, self.total, self.loss_scale);
  }
};

/// One SGD step on a vector of which the first `decaying` values decay. `working` is a 16-bit copy of its start.
/// Without loss scaling, `velocity` already holds the gradient. With it, `gradient` does: it is unscaled and
/// cleared, and after an overflow nothing else changes.
struct SgdStep {
  static constexpr std::string_view name = "sgd step";
  static constexpr bool independent = true;
  SgdRule rule;
  int64_t decaying = 0;
  View scalars, loss_scale, values, velocity, gradient, working;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.scalars, self.loss_scale);
    use(Access::update, self.values, self.velocity, self.gradient, self.working);
  }
};

struct AdjustLossScale {
  static constexpr std::string_view name = "adjust loss scale";
  View loss_scale;

  static void operands(auto& self, const auto& use) { use(Access::update, self.loss_scale); }
};

}  // namespace snugnet::kernel

namespace snugnet {

using Kernel =
    std::variant<kernel::LoadImages, kernel::Clear, kernel::Copy, kernel::Sum, kernel::Convolve,
                 kernel::BatchNormReduce, kernel::BatchNormFinish, kernel::GradientReduce, kernel::GradientFinish,
                 kernel::Activate, kernel::ActivateBackward, kernel::Pool, kernel::PoolBackward, kernel::Upsample,
                 kernel::UpsampleBackward, kernel::Drop, kernel::YoloLoss, kernel::YoloDecode, kernel::Accumulate,
                 kernel::SgdStep, kernel::AdjustLossScale, kernel::SumPixels, kernel::ImageMoments, kernel::LoadScaled,
                 kernel::Cut, kernel::Average, kernel::AverageBackward, kernel::Lrn, kernel::LrnBackward,
                 kernel::NormaliseChannels, kernel::NormaliseChannelsBackward, kernel::SpaceToDepth, kernel::Multiply,
                 kernel::Overlay, kernel::LocallyConnected, kernel::RegionLoss, kernel::ClassLoss, kernel::JointLoss,
                 kernel::RegionDecode, kernel::ClassDecode, kernel::JointDecode, kernel::AdamStep, kernel::Ema>;

inline std::string_view name_of(const Kernel& kernel) {
  return std::visit([](const auto& kind) { return kind.name; }, kernel);
}

/// Calls visit(view, access) for each operand that is present. The views are mutable if the kernel is.
template <class AnyKernel, class Visit>
requires std::is_same_v<std::remove_const_t<AnyKernel>, Kernel>
void for_each_operand(AnyKernel& kernel, const Visit& visit) {
  const auto use = [&](Access access, auto&... views) { ((views ? visit(views, access) : void()), ...); };
  std::visit([&](auto& kind) { kind.operands(kind, use); }, kernel);
}

}  // namespace snugnet
