#pragma once

#include <cstddef>
#include <vector>

#include "kernels/kernels.hpp"
#include "maths/batch_norm.hpp"
#include "maths/pixels.hpp"

namespace snugnet {

/// Turns a plan's views into pointers. An absent view gives null.
class Addresses {
 public:
  explicit Addresses(std::vector<std::byte*> buffers) : buffers_(std::move(buffers)) {}

  template <class Element = std::byte>
  Element* of(const View& view) const {
    return view ? reinterpret_cast<Element*>(buffers_[index_of(view.buffer)] + view.offset) : nullptr;
  }

  template <class Element>
  Pixels<Element> pixels(const View& view) const {
    return {of<Element>(view), view.pitch};
  }

  template <class Element>
  Tensor<Element> tensor(const View& view) const {
    const auto [channels, height, width] = view.shape;
    return {pixels<Element>(view), static_cast<int>(channels), static_cast<int>(height), static_cast<int>(width)};
  }

  template <class Element>
  Pyramid<Element> pyramid(const kernel::Levels& views) const {
    Pyramid<Element> all;
    for (int level = 0; level < pyramid_levels; ++level) {
      all.levels[level] = {tensor<Element>(views.distances[level]), tensor<Element>(views.classes[level]), all.cells};
      all.cells += static_cast<int>(all.levels[level].classes.area());
    }
    return all;
  }

  template <class Element>
  AlignedLoss<Element> aligned_loss(const kernel::AnchorFreeLoss& call, kernel::AnchorFreeLoss::Sums* workspace) const {
    return {.rules = call.rules,
            .classes = static_cast<int>(call.classes),
            .images = call.x.images(),
            .x = pyramid<Element>(call.x),
            .dx = pyramid<Element>(call.dx),
            .targets = {of<TargetBox>(call.targets), call.targets.pitch / static_cast<int64_t>(sizeof(TargetBox))},
            .assignments = reinterpret_cast<CellAssignment*>(workspace + 1),
            .own_quality = &workspace->own_quality,
            .adds_to = call.differentiates() ? &workspace->own_quality : of<Word64>(call.quality),
            .total_quality = call.quality ? of<Word64>(call.quality) : &workspace->own_quality,
            .mini_batch = call.mini_batch};
  }

  ChannelTerms terms(const kernel::Terms& terms) const {
    return {of<float>(terms.bias),     of<float>(terms.scale), of<float>(terms.mean),
            of<float>(terms.variance), terms.epsilon,          of<float>(terms.prior_bias)};
  }

  Statistics statistics(const kernel::BatchNormFinish& call) const {
    return {
        of<float>(call.mean), of<float>(call.variance),  of<float>(call.running_mean), of<float>(call.running_variance),
        call.momentum,        of<float>(call.prior_bias)};
  }

  ChannelGradients gradients(const kernel::GradientFinish& call) const {
    return {of<float>(call.dbias), of<float>(call.dscale), of<float>(call.dprior_bias)};
  }

 private:
  std::vector<std::byte*> buffers_;
};

}  // namespace snugnet
