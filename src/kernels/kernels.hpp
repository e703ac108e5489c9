#pragma once

#include <string_view>
#include <type_traits>
#include <variant>

#include "kernels/convolution_kernels.hpp"
#include "kernels/formula_kernels.hpp"
#include "kernels/pyramid_kernels.hpp"
#include "kernels/strided_kernel.hpp"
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
  StreamId queue = StreamId::main;

  StreamId stream() const { return queue; }

  static void operands(auto& self, const auto& use) { use(Access::write, self.y); }
};

/// The caller's turn, between the forward and the backward pass: it reads the outputs, and writes their gradients where
/// those are present. All are packed. The executor cuts a routine here, so a backend has nothing to do.
struct Handover {
  static constexpr std::string_view name = "handover";
  static constexpr bool runs_once = true;
  std::vector<View> outputs, gradients;

  static void operands(auto& self, const auto& use) {
    for (auto& output : self.outputs) use(Access::read, output);
    for (auto& gradient : self.gradients) use(Access::write, gradient);
  }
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

/// y = base + x, wherever x has the channel and a partner_of() the pixel. An absent base is zero, and then the kernel
/// is its own backward pass. y may be base.
struct Overlay {
  static constexpr std::string_view name = "overlay";
  View base, x, y;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.base, self.x);
    use(Access::write, self.y);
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

/// If the walk is transposed, x is the gradient of the resize's output, and y that of its input.
struct Resize {
  static constexpr std::string_view name = "resize";
  ResizeWalk walk;
  View x, y;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x);
    use(Access::write, self.y);
  }
};

/// y, one pixel for each image, is `gain` times the sum over the image of a * b, or of a if b is absent.
struct SumPixels {
  static constexpr std::string_view name = "sum pixels";
  float gain = 1;
  Activated a;
  View b, y;

  static void operands(auto& self, const auto& use) {
    Activated::operands(self.a, use);
    use(Access::read, self.b);
    use(Access::write, self.y);
  }
};

/// y = input * gate + gain * addend. The gate has y's shape or one pixel for each image, and the addend has one pixel.
/// Either term may be absent. y may be the input.
struct Multiply {
  static constexpr std::string_view name = "multiply";
  Activated input;
  View gate, y, addend;
  float gain = 1;

  static void operands(auto& self, const auto& use) {
    Activated::operands(self.input, use);
    use(Access::read, self.gate, self.addend);
    use(Access::write, self.y);
  }
};

/// Multiplies by the layer's DropoutMask. It is its own backward pass.
struct Drop {
  static constexpr std::string_view name = "drop";
  float probability = 0;
  int layer = 0;
  View scalars, x, y;
  int64_t channels = x.shape.channels;       // without the padding, which the mask must not depend on
  int64_t first_image = 0, first_pixel = 0;  // where a tile lies in the mini-batch, and in its image

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.scalars, self.x);
    use(Access::write, self.y);
  }
};

/// Writes all of the packed dx, times the LossScale if one is present, and adds the loss times `share` to `loss`.
/// `targets` holds each image's list as the bytes of one pixel. The loss is no plain sum, so tiles add their YoloSums
/// to `carried`, and only the last has a `loss`.
struct YoloLoss {
  static constexpr std::string_view name = "yolo loss";
  YoloGrid grid;
  YoloLossRules rules;
  float share = 1;
  View x, targets, loss_scale, dx, loss, carried;

  int64_t targets_per_image() const { return targets.shape.channels / static_cast<int64_t>(sizeof(TargetBox)); }

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x, self.targets, self.loss_scale);
    use(Access::write, self.dx);
    use(Access::update, self.loss, self.carried);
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

/// Adds a packed gradient to its fp32 total, and shows it to the LossScale if one is present. One that is longer
/// than the total is so many shares, one after another.
struct Accumulate {
  static constexpr std::string_view name = "accumulate";
  View gradient, total, loss_scale;

  int64_t shares() const { return gradient.elements() / total.elements(); }
  static StreamId stream() { return StreamId::weights; }

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.gradient);
    use(Access::update, self.total, self.loss_scale);
  }
};

/// One SGD step on a vector of which the first `decaying` values decay. `working` is a 16-bit copy of its start.
/// With `remainders`, the two are that start's SplitFloats, and `values` holds only the rest.
/// Without loss scaling, `velocity` already holds the gradient. With it, `gradient` does: it is unscaled and
/// cleared, and after an overflow nothing else changes.
struct SgdStep {
  static constexpr std::string_view name = "sgd step";
  static constexpr bool independent = true;
  SgdRule rule;
  int64_t decaying = 0;
  View scalars, loss_scale, values, velocity, gradient, working, remainders;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.scalars, self.loss_scale);
    use(Access::update, self.values, self.velocity, self.gradient, self.working, self.remainders);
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
    std::variant<kernel::LoadImages, kernel::Clear, kernel::Copy, kernel::Sum, kernel::Convolve, kernel::FusedConvolve,
                 kernel::FusedConvolveBackward, kernel::BatchNormReduce, kernel::BatchNormFinish,
                 kernel::GradientReduce, kernel::GradientFinish, kernel::Activate, kernel::ActivateBackward,
                 kernel::FusedActivateBackward, kernel::Pool, kernel::PoolBackward, kernel::Upsample,
                 kernel::UpsampleBackward, kernel::Drop, kernel::YoloLoss, kernel::YoloDecode, kernel::Accumulate,
                 kernel::SgdStep, kernel::AdjustLossScale, kernel::SumPixels, kernel::ImageMoments, kernel::LoadScaled,
                 kernel::Cut, kernel::Average, kernel::AverageBackward, kernel::Lrn, kernel::LrnBackward,
                 kernel::NormaliseChannels, kernel::NormaliseChannelsBackward, kernel::SpaceToDepth, kernel::Multiply,
                 kernel::Overlay, kernel::LocallyConnected, kernel::RegionLoss, kernel::ClassLoss, kernel::JointLoss,
                 kernel::RegionDecode, kernel::ClassDecode, kernel::JointDecode, kernel::AdamStep, kernel::Ema,
                 kernel::Handover, kernel::Resize, kernel::LayerNorm, kernel::LayerNormBackward, kernel::Strided,
                 kernel::Uniform, kernel::AnchorFreeLoss, kernel::AnchorFreeDecode, kernel::FoldSums>;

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
