#pragma once

#include <string_view>

#include "graph/operations.hpp"
#include "kernels/view.hpp"
#include "maths/batch_norm.hpp"
#include "maths/optimiser.hpp"
#include "maths/window_walk.hpp"

// The kernels that take little of a step's time. Each is one formula in kernels/formulas.hpp, which every backend
// runs in a loop of its own. They follow the conventions of kernels/kernels.hpp.

namespace snugnet::kernel {

/// The queues of calls that a GPU runs side by side. Nothing in the backward pass waits for a weight's gradient, so
/// those fill the gaps that the main stream leaves.
enum class StreamId : uint8_t { main, weights, outbound, inbound };

enum class Direction : uint8_t { forward, input_gradient, weight_gradient };

/// Its formula gives each value of result(), from the pixel and the channel.
template <class Kind>
concept Gathered = requires(const Kind& call) {
  call.result();
};

/// Its formula is called for each of slots() independent pieces of work.
template <class Kind>
concept Slotted = requires(const Kind& call) {
  call.slots();
};

template <class Kind>
concept HasFormula = Gathered<Kind> || Slotted<Kind>;

/// Writes y from x.
struct Map {
  View x, y;

  const View& result() const { return y; }
  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x);
    use(Access::write, self.y);
  }
};

/// Writes dx from dy, and from x if that is present.
struct MapBackward {
  View x, dy, dx;

  const View& result() const { return dx; }
  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x, self.dy);
    use(Access::write, self.dx);
  }
};

/// Each image's means, channel by channel, and then the inverses of its deviations. Both are of bytes / 255.
struct ImageMoments {
  static constexpr std::string_view name = "image moments";
  View bytes, moments;

  int64_t slots() const { return bytes.images * bytes.shape.channels; }
  static void operands(auto& self, const auto& use) {
    use(Access::read, self.bytes);
    use(Access::write, self.moments);
  }
};

/// As LoadImages, but standardised by the moments if they are present, and then put through `lines`.
struct LoadScaled {
  static constexpr std::string_view name = "load scaled images";
  ChannelLines lines;
  View bytes, moments, y;

  const View& result() const { return y; }
  static void operands(auto& self, const auto& use) {
    use(Access::read, self.bytes, self.moments);
    use(Access::write, self.y);
  }
};

/// y is line() of a part of x: one that is drawn for each image if `scalars` is present, else the middle one. Channels
/// of y beyond those of x become zero.
struct Cut {
  static constexpr std::string_view name = "cut";
  bool may_flip = false;
  Line line;
  View scalars, x, y;
  int64_t first_image = 0;  // where a tile lies in the mini-batch

  const View& result() const { return y; }
  static void operands(auto& self, const auto& use) {
    use(Access::read, self.scalars, self.x);
    use(Access::write, self.y);
  }
};

/// Values from [0, 1) that are a function of the scalars, the layer and the place.
struct Uniform {
  static constexpr std::string_view name = "uniform";
  int layer = 0;
  View scalars, y;

  const View& result() const { return y; }
  static void operands(auto& self, const auto& use) {
    use(Access::read, self.scalars);
    use(Access::write, self.y);
  }
};

struct Average : Map {
  static constexpr std::string_view name = "average";
  WindowWalk walk;
  bool counts_padding = false;
};

struct AverageBackward : MapBackward {
  static constexpr std::string_view name = "average backward";
  WindowWalk walk;
  bool counts_padding = false;
};

struct Lrn : Map {
  static constexpr std::string_view name = "lrn";
  ResponseRule rule;
};

struct LrnBackward : MapBackward {
  static constexpr std::string_view name = "lrn backward";
  ResponseRule rule;
};

/// As the operation of this name.
struct NormaliseChannels : Map {
  static constexpr std::string_view name = "normalise channels";
  bool softmax = true;
};

struct NormaliseChannelsBackward : MapBackward {
  static constexpr std::string_view name = "normalise channels backward";
  bool softmax = true;
};

/// Folds x along the lattice, or undoes that.
struct SpaceToDepth : Map {
  static constexpr std::string_view name = "space to depth";
  BlockLattice lattice;
  bool spreads = false;
};

/// Like Convolve, for the operation of this name. `weights` is a vector of the filters, in the order of the values of
/// an image. Their gradient is followed by that of the biases, which are present only going forward.
struct LocallyConnected {
  static constexpr std::string_view name = "locally connected";
  Direction direction = Direction::forward;
  int size = 1;
  View x, weights, bias, y;

  const View& result() const {
    return direction == Direction::forward ? y : direction == Direction::input_gradient ? x : weights;
  }
  static void operands(auto& self, const auto& use) {
    const auto access = [&](Direction computes) { return self.direction == computes ? Access::write : Access::read; };
    use(access(Direction::input_gradient), self.x);
    use(access(Direction::weight_gradient), self.weights);
    use(Access::read, self.bias);
    use(access(Direction::forward), self.y);
  }
};

/// Writes all of the packed dx, times the LossScale if one is present, and adds the sum of its slots' losses times
/// `share` to `loss`. Each image's targets are one pixel.
struct Loss {
  float share = 1;
  View x, targets, loss_scale, dx, loss;
  View scalars;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x, self.targets, self.loss_scale, self.scalars);
    use(Access::write, self.dx);
    use(Access::update, self.loss);
  }
};

/// The targets are the bytes of a list of TargetBox.
struct RegionLoss : Loss {
  static constexpr std::string_view name = "region loss";
  YoloGrid grid;
  RegionRules rules;
  // With the scalars, these tell how many images the run has seen.
  int64_t batch = 1;
  int64_t mini_batch = x.images;

  int64_t slots() const { return x.images * grid.slots_per_image(); }
};

/// The targets are each class's share, in fp32.
struct ClassLoss : Loss {
  static constexpr std::string_view name = "class loss";
  ClassRules rules;

  int64_t slots() const { return x.images; }
};

/// The targets are coordinates in fp32, and NaN where they are unknown. For each image it gives the mean squared error
/// of the mini-batch's known ones.
struct JointLoss : Loss {
  static constexpr std::string_view name = "joint loss";

  int64_t slots() const { return x.images; }
};

/// `outputs` is fp32, and each image's are the channels of one pixel.
struct Decode {
  View x, outputs;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.x);
    use(Access::write, self.outputs);
  }
};

struct RegionDecode : Decode {
  static constexpr std::string_view name = "region decode";
  YoloGrid grid;
  RegionRules rules;

  int64_t slots() const { return x.images * grid.slots_per_image(); }
};

struct ClassDecode : Decode {
  static constexpr std::string_view name = "class decode";
  float temperature = 1;

  int64_t slots() const { return x.images; }
};

struct JointDecode : Decode {
  static constexpr std::string_view name = "joint decode";

  int64_t slots() const { return x.images; }
};

/// As SgdStep, under an AdamRule. `gradient` is always present, and `mean` only for Adam.
struct AdamStep {
  static constexpr std::string_view name = "adam step";
  static constexpr bool independent = true;
  AdamRule rule;
  int64_t decaying = 0;
  View scalars, loss_scale, values, mean, squares, gradient, working, remainders;

  int64_t slots() const { return squares.elements(); }
  static void operands(auto& self, const auto& use) {
    use(Access::read, self.scalars, self.loss_scale);
    use(Access::update, self.values, self.mean, self.squares, self.gradient, self.working, self.remainders);
  }
};

/// Moves the values and their moving average towards each other, as the scalars say.
struct Ema {
  static constexpr std::string_view name = "ema";
  static constexpr bool independent = true;
  View scalars, values, average, working, remainders;

  int64_t slots() const { return average.elements(); }
  static void operands(auto& self, const auto& use) {
    use(Access::read, self.scalars);
    use(Access::update, self.values, self.average, self.working, self.remainders);
  }
};

}  // namespace snugnet::kernel
