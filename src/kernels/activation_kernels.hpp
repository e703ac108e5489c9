#pragma once

#include <string_view>

#include "kernels/view.hpp"
#include "maths/activation.hpp"

// Batch norm, bias and activation, forward and backward. They follow the conventions of kernels/kernels.hpp.
namespace snugnet::kernel {

/// Two sums over pixels for each channel, kept apart for each share of the pixels. A reduce call writes them, in the
/// backend's own layout, and a finish call adds up the shares in a fixed order.
struct PartialSums {
  static constexpr int channel_multiple = 4;  // there is room for whole groups of so many

  View memory;
  int shares = 1;
  int64_t pixels = 0;
};

/// The sums of x - origin and of its square. The origin is one pixel, or if absent zero.
struct BatchNormReduce {
  static constexpr std::string_view name = "batch norm reduce";
  View x;
  PartialSums sums;
  View origin;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x, self.origin);
    use(Access::write, self.sums.memory);
  }
};

/// Adds up a tile's sums into one share of the whole tensor's. Share 0 comes first.
struct FoldSums {
  static constexpr std::string_view name = "fold sums";
  PartialSums tile, whole;
  int share = 0;
  int64_t channels = 0;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.tile.memory);
    use(self.share == 0 ? Access::write : Access::update, self.whole.memory);
  }
};

/// Each channel's mean and variance, from those sums. An absent origin is zero. They move the running statistics, if
/// those are present.
struct BatchNormFinish {
  static constexpr std::string_view name = "batch norm finish";
  PartialSums sums;
  View origin, mean, variance, running_mean, running_variance;
  float momentum = 0;  // how far they move them
  View prior_bias;     // moves the running mean too

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.sums.memory, self.origin, self.prior_bias);
    use(Access::write, self.mean, self.variance);
    use(Access::update, self.running_mean, self.running_variance);
  }
};

/// The views behind a ChannelTerms.
struct Terms {
  View bias, scale, mean, variance;
  float epsilon = 0;
  View prior_bias;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.bias, self.scale, self.mean, self.variance, self.prior_bias);
  }
};

/// A tensor that is never written: activation(terms(x)), which its reader works out. By default it is x itself.
struct Activated {
  View x;
  Activation activation = Activation::linear;  // one that is_fusable()
  Terms terms;

  bool is_plain() const { return activation == Activation::linear && !terms.bias && !terms.scale; }

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x);
    Terms::operands(self.terms, use);
  }
};

/// y = activation(terms(x)) + residual, or activation(terms(x) + residual). y may be x.
struct Activate {
  static constexpr std::string_view name = "activate";
  Activation activation = Activation::linear;
  Terms terms;
  View x, residual, y;
  bool adds_first = false;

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
/// the part of x's gradient that flows through its mean and variance. Each result may be absent.
struct GradientFinish {
  static constexpr std::string_view name = "gradient finish";
  PartialSums sums;
  Terms terms;
  int64_t channels = 0;
  View dbias, dscale, through_statistics, dprior_bias;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.sums.memory);
    Terms::operands(self.terms, use);
    use(Access::update, self.dbias, self.dscale, self.dprior_bias);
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

/// ActivateBackward with constant statistics, and a GradientReduce, in one pass. That is its own, or else the one of
/// `addend`: a term of the sum x that has no activation, so that its gradient is x's.
struct FusedActivateBackward : ActivationGradient {
  static constexpr std::string_view name = "fused activate backward";
  Activated addend;
  PartialSums sums;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.dy, self.more_dy);
    Terms::operands(self.terms, use);
    Activated::operands(self.addend, use);
    use(Access::update, self.x);
    use(Access::write, self.sums.memory);
  }
};

/// As the operation of this name. Its tensors are packed.
struct LayerNorm {
  static constexpr std::string_view name = "layer norm";
  float epsilon = 0;
  View x, scale, bias, y;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x, self.scale, self.bias);
    use(Access::write, self.y);
  }
};

struct LayerNormBackward {
  static constexpr std::string_view name = "layer norm backward";
  float epsilon = 0;
  View x, scale, dy, dx;
  View dscale, dbias;  // fp32: one gradient after another, which add up to the whole

  int shares() const { return static_cast<int>(dscale.elements() / x.shape.channels); }

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x, self.scale, self.dy);
    use(Access::write, self.dx, self.dscale, self.dbias);
  }
};

}  // namespace snugnet::kernel
