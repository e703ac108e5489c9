#pragma once

// The kernels of an anchor-free head. They follow the conventions of kernels/kernels.hpp.

#include <array>
#include <string_view>

#include "kernels/view.hpp"
#include "maths/aligned_loss.hpp"

namespace snugnet::kernel {

/// The tensors of a Pyramid. Those of the classes may be padded.
struct Levels {
  std::array<View, pyramid_levels> distances, classes;

  int64_t images() const { return classes.front().images; }
  /// Of all images.
  int64_t cells() const {
    int64_t total = 0;
    for (const View& level : classes) total += level.pixels();
    return total;
  }

  static void operands(auto& self, Access access, const auto& use) {
    for (int level = 0; level < pyramid_levels; ++level) use(access, self.distances[level], self.classes[level]);
  }
};

/// Writes all of the packed dx, times the LossScale if one is present, and adds the loss times `share` to `loss`.
/// `targets` holds each image's list as the bytes of one pixel, in which a place with a negative class is empty.
/// Every gradient is weighed by the whole mini-batch's `quality`, so each tile has two calls. The first has no dx, and
/// only adds to that.
struct AnchorFreeLoss {
  static constexpr std::string_view name = "anchor-free loss";
  static constexpr int launches = 5;
  static constexpr int most_partial_losses = 2048;
  AlignedRules rules;
  int64_t classes = 1;
  float share = 1;
  Levels x, dx;
  View targets, loss_scale, loss;
  View quality;  // a Word64, if this is a tile
  int64_t mini_batch = x.images();

  bool differentiates() const { return static_cast<bool>(dx.classes.front()); }

  /// How every backend's workspace begins. A CellAssignment for each cell follows.
  struct Sums {
    Word64 own_quality;
    float partial_losses[most_partial_losses];
  };
  Bytes workspace_bytes() const { return static_cast<Bytes>(sizeof(Sums) + x.cells() * sizeof(CellAssignment)); }

  static void operands(auto& self, const auto& use) {
    Levels::operands(self.x, Access::read, use);
    use(Access::read, self.targets, self.loss_scale);
    Levels::operands(self.dx, Access::write, use);
    use(Access::update, self.loss);
    use(self.differentiates() ? Access::read : Access::update, self.quality);
  }
};

/// Writes each cell's box, a 1 and its classes' probabilities. `outputs` is fp32, and each image's are the channels of
/// one pixel.
struct AnchorFreeDecode {
  static constexpr std::string_view name = "anchor-free decode";
  int64_t classes = 1;
  Levels x;
  View outputs;

  int64_t slots() const { return x.cells(); }
  static void operands(auto& self, const auto& use) {
    Levels::operands(self.x, Access::read, use);
    use(Access::write, self.outputs);
  }
};

}  // namespace snugnet::kernel
