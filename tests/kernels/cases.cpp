#include <fmt/core.h>

#include <cmath>

#include "kernels/layouts.hpp"

namespace snugnet::testing {
namespace {

using kernel::Direction;

// So many pixels that each GPU thread takes several rounds.
const Layout large = {2, {3, 301, 311}};

void add_elementwise(Cases& cases) {
  for (const auto& channels : {std::pair(3, 3), {3, 8}, {1, 4}}) {
    cases.push_back({fmt::format("load {} channels as {}", channels.first, channels.second), [=](Rig& rig) {
                       const View bytes = rig.memory().add(DataType::uint8, 2, {channels.first, 9, 7});
                       rig.fill(bytes, [&] { return rig.uniform(0, 256); });
                       return kernel::LoadImages{bytes, rig.tensor(2, {channels.second, 9, 7})};
                     }});
  }
  for (const Layout& layout : layouts) {
    cases.push_back({"clear " + layout.name(), [=](Rig& rig) { return kernel::Clear{layout.packed(rig)}; }});
    cases.push_back({"copy bytes " + layout.name(), [=](Rig& rig) {
                       return kernel::Copy{layout.packed(rig), layout.packed(rig)};
                     }});
    cases.push_back({"copy " + layout.name(), [=](Rig& rig) {
                       return kernel::Sum{layout.make(rig), {}, layout.packed(rig)};
                     }});
    cases.push_back({"add in place " + layout.name(), [=](Rig& rig) {
                       const View y = layout.make(rig);
                       return kernel::Sum{layout.packed(rig), y, y};
                     }});
    cases.push_back({"drop with padding " + layout.name(), [=](Rig& rig) {
                       return kernel::Drop{0.3F, 5, scalars(rig), layout.make(rig), layout.make(rig), 1};
                     }});
    cases.push_back({"drop " + layout.name(), [=](Rig& rig) {
                       const kernel::Drop backward = {0.3F, 5, scalars(rig), layout.make(rig), layout.make(rig)};
                       const kernel::Drop forward = {0.3F, 5, backward.scalars, layout.make(rig), layout.make(rig)};
                       rig.differentiate({forward}, forward.y, {backward.x}, forward.x, backward.y);
                       return backward;
                     }});
  }
}

void add_convolutions(Cases& cases) {
  struct Problem {
    std::string name;
    Layout input;
    Convolution convolution;
  };
  const std::vector<Problem> problems = {
      {"3x3", {2, {16, 9, 7}}, {24, square_window(3, 1, 1, 1)}},
      {"1x1", {3, {32, 5, 6}}, {8, square_window(1, 1, 0, 0)}},
      {"strided first layer", {2, {8, 13, 14}}, {16, square_window(3, 2, 1, 1)}},
      {"first layer", {3, {8, 21, 37}}, {32, square_window(3, 1, 1, 1)}},
      {"first layer of whole runs", {1, {8, 8, 64}}, {32, square_window(3, 2, 1, 1)}},
      {"first layer without padding", {2, {8, 5, 20}}, {16, square_window(3, 1, 0, 0)}},
      {"odd channels", {2, {3, 11, 9}}, {7, square_window(3, 2, 1, 1)}},
      {"first layer, padded after", {4, {4, 64, 64}}, {32, square_window(3, 2, 0, 1)}},
      {"strided, padded after", {2, {16, 8, 10}}, {16, square_window(3, 2, 0, 1)}},
      {"one channel", {1, {1, 6, 6}}, {1, square_window(5, 1, 0, 0)}},
      {"1x1 that skips pixels", {2, {5, 8, 7}}, {9, square_window(1, 2, 0, 0)}},
      {"1x1 that skips pixels of few channels", {4, {4, 8, 8}}, {8, square_window(1, 2, 0, 0)}},
      {"even window", {2, {8, 6, 7}}, {8, square_window(2, 1, 1, 1)}},
      {"unequal strides", {1, {8, 9, 10}}, {8, {{3, 3}, {1, 2}, {1, 1, 1, 1}}}},
      {"dilated", {2, {8, 9, 9}}, {16, square_window(3, 1, 2, 2, 2)}},
      {"groups", {2, {16, 7, 5}}, {32, square_window(3, 1, 1, 1), 2}},
      {"odd groups", {2, {9, 7, 5}}, {6, square_window(3, 2, 1, 1), 3}},
      {"depthwise", {2, {24, 10, 9}}, {24, square_window(5, 1, 2, 2), 24}},
      {"odd depthwise", {1, {7, 9, 9}}, {7, square_window(3, 2, 1, 1), 7}},
      {"dilated depthwise", {2, {16, 11, 13}}, {16, square_window(3, 1, 3, 3, 3), 16}},
      {"9x9 depthwise", {1, {8, 10, 9}}, {8, square_window(9, 1, 4, 4), 8}},
      {"connected", {5, {200, 1, 1}}, {14, square_window(1, 1, 0, 0)}},
      {"11x11", {1, {4, 23, 23}}, {8, square_window(11, 4, 1, 1)}},
      {"one pixel", {2, {8, 1, 1}}, {8, square_window(3, 1, 1, 1)}}};
  for (const Problem& problem : problems) {
    for (const auto& way : {std::pair(Direction::forward, false),
                            {Direction::input_gradient, false},
                            {Direction::input_gradient, true},
                            {Direction::weight_gradient, false}}) {
      const std::string name = fmt::format("convolve {}, direction {}, accumulate {}", problem.name,
                                           static_cast<int>(way.first), way.second);
      cases.push_back(
          {name, [=](Rig& rig) {
             const auto& [filters, window, groups, bias, transposed, allows_tf32] = problem.convolution;
             const Layout& input = problem.input;
             const Layout output = input.with(problem.convolution.output_shape({&input.shape, 1}));
             const Layout weights = {filters, {input.shape.channels / groups, window.size.height, window.size.width}};
             const kernel::Convolve call = {way.first,         window,           groups,    input.make(rig),
                                            weights.make(rig), output.make(rig), way.second};
             if (call.direction == Direction::forward) return call;

             kernel::Convolve forward = {Direction::forward, window, groups, call.x, call.weights, output.make(rig)};
             const View& result = call.direction == Direction::input_gradient ? call.x : call.weights;
             rig.differentiate({forward}, forward.y, {call.y}, result, result, call.accumulate);
             return call;
           }});
    }
  }
}

Kernel activate_backward(Rig& rig, const Layout& layout, Activation activation, Before before, bool second_input) {
  const int64_t channels = layout.shape.channels;
  const kernel::Terms terms = make_terms(rig, before, channels);
  const kernel::ActivationGradient gradient = {activation, terms, layout.packed(rig), layout.make(rig),
                                               second_input ? layout.packed(rig) : View{}};
  const View& x = gradient.x;
  const View y = layout.packed(rig);
  const kernel::GradientFinish finish = {partial_sums(rig, x),
                                         terms,
                                         channels,
                                         terms.bias ? rig.floats(channels) : View{},
                                         terms.scale ? rig.floats(channels) : View{},
                                         before == Before::batch_norm ? rig.floats(2 * channels) : View{}};
  rig.precede(kernel::GradientReduce{gradient, finish.sums}, finish.sums.memory);
  rig.precede(finish, finish.through_statistics);

  std::vector<Kernel> forward;
  if (before == Before::batch_norm) {
    const kernel::PartialSums sums = partial_sums(rig, x);
    forward = {kernel::BatchNormReduce{x, sums, x.first_pixel()},
               kernel::BatchNormFinish{sums, x.first_pixel(), terms.mean, terms.variance}};
    for (const Kernel& kernel : forward) reference::run_kernel(kernel, rig.memory());
  }
  forward.emplace_back(kernel::Activate{activation, terms, x, {}, y});
  if (y.elements() <= 10000) {  // larger ones have the same formulas, and differences would be slow
    const std::vector<View> dy = {gradient.dy, gradient.more_dy};
    rig.differentiate(forward, y, dy, x, x);
    if (terms.bias) rig.differentiate(forward, y, dy, terms.bias, finish.dbias, true);
    if (terms.scale) rig.differentiate(forward, y, dy, terms.scale, finish.dscale, true);
  }
  return kernel::ActivateBackward{gradient, finish.through_statistics};
}

void add_activation(Cases& cases, const Layout& layout, Activation activation, Before before, bool second_input) {
  const std::string name = fmt::format("{} after {}, {}, second input {}", static_cast<int>(activation.kind),
                                       static_cast<int>(before), layout.name(), second_input);
  const int64_t channels = layout.shape.channels;
  cases.push_back({"activate " + name, [=](Rig& rig) {
                     const View x = rig.tensor(layout.images, layout.shape, 0, -25, 25);
                     const View y = before == Before::bias ? x : layout.make(rig);
                     return kernel::Activate{activation, make_terms(rig, before, channels),
                                             x,          second_input ? layout.make(rig) : View{},
                                             y,          second_input && before == Before::nothing};
                   }});
  if (before == Before::batch_norm && layout.shape.size() == Size{1, 1}) return;  // every gradient is 0
  cases.push_back({"activate backward " + name,
                   [=](Rig& rig) { return activate_backward(rig, layout, activation, before, second_input); }});
}

void add_measurement(Cases& cases, const Layout& layout, double mean, bool rolling) {
  const auto build = [=](Rig& rig) {
    const auto vector = [&](bool present) { return present ? rig.floats(layout.shape.channels, 0, 1) : View{}; };
    const View x = rig.tensor(layout.images, layout.shape, layout.margin, mean - 2, mean + 2);
    const kernel::PartialSums sums = partial_sums(rig, x);
    rig.precede(kernel::BatchNormReduce{x, sums, x.first_pixel()}, sums.memory);
    return kernel::BatchNormFinish{sums,
                                   x.first_pixel(),
                                   vector(true),
                                   vector(true),
                                   vector(rolling),
                                   vector(rolling),
                                   0.04F,
                                   vector(rolling && layout.margin > 0)};
  };
  cases.push_back({fmt::format("batch statistics of {} around {}", layout.name(), mean), build});
}

void add_folded_measurement(Cases& cases, const Layout& layout) {
  const auto build = [=](Rig& rig) {
    const int64_t channels = layout.shape.channels;
    const View x = layout.make(rig);
    const kernel::PartialSums whole = rig.memory().add_partial_sums(x, static_cast<int>(x.images));
    for (int image = 0; image < x.images; ++image) {
      const View tile = x.some_images(image, 1);
      const kernel::PartialSums sums = partial_sums(rig, tile);
      rig.precede(kernel::BatchNormReduce{tile, sums, x.first_pixel()}, sums.memory);
      rig.precede(kernel::FoldSums{sums, whole, image, channels}, whole.memory);
    }
    return kernel::BatchNormFinish{whole, x.first_pixel(), rig.floats(channels), rig.floats(channels)};
  };
  cases.push_back({"batch statistics over the tiles of " + layout.name(), build});
}

void add_batch_norm(Cases& cases) {
  for (const Layout& layout : layouts) {
    add_folded_measurement(cases, layout);
    add_measurement(cases, layout, 1, true);
    add_measurement(cases, layout, 100, false);  // the variance must not cancel
    add_activation(cases, layout, Activation::mish, Before::batch_norm, true);
    add_activation(cases, layout, Activation::leaky, Before::bias, false);
    add_activation(cases, layout, Activation::relu, Before::frozen_batch_norm, false);
  }
  for (int kind = 0; kind <= Activation::hard_mish; ++kind) {
    const Activation activation = {static_cast<Activation::Kind>(kind), 0.2F};
    add_activation(cases, layouts[0], activation, Before::nothing, true);
    add_activation(cases, layouts[0], activation, Before::batch_norm, false);
    add_activation(cases, layouts[1], activation, Before::batch_norm, false);
  }
  add_measurement(cases, large, 1, true);
  add_activation(cases, large, Activation::swish, Before::batch_norm, false);
}

void add_pool(Cases& cases, const Layout& layout, const Window& window) {
  const std::string name = fmt::format("{}/{} on {}", window.size.width, window.stride.width, layout.name());
  const Layout output = layout.with(MaxPool{window}.output_shape({&layout.shape, 1}));
  const WindowWalk walk = kernel::walk_of(window, layout.shape.size(), output.shape.size());
  const auto make = [=](Rig& rig) {
    const DataType position = window.size.width > 16 ? DataType::uint16 : DataType::uint8;
    return kernel::Pool{walk, layout.make(rig), output.make(rig),
                        rig.memory().add(position, output.images, output.shape)};
  };
  cases.push_back({"pool with ties " + name, [=](Rig& rig) {
                     const kernel::Pool call = make(rig);
                     rig.fill(call.x, [&] { return std::floor(rig.uniform(-6, -1)); });
                     return call;
                   }});
  cases.push_back({"pool for inference " + name, [=](Rig& rig) {
                     return kernel::Pool{walk, layout.make(rig), output.make(rig)};
                   }});
  cases.push_back({"pool backward " + name, [=](Rig& rig) {
                     const kernel::Pool forward = make(rig);
                     // Only the reference reads x, so it may be finer than its type, which rules out ties.
                     for (double& value : rig.memory().buffers[index_of(forward.x.buffer)]) value = rig.uniform(-9, 9);
                     reference::run_kernel(forward, rig.memory());
                     const kernel::PoolBackward call = {walk, output.make(rig), forward.winners, layout.make(rig)};
                     rig.differentiate({forward}, forward.y, {call.dy}, forward.x, call.dx);
                     return call;
                   }});
}

void add_resampling(Cases& cases) {
  for (const Layout& layout : layouts) {
    add_pool(cases, layout, square_window(2, 2, 0, 1));
    const int64_t factor = 2 + layout.images % 2;
    const Layout output = layout.with(Upsample{factor}.output_shape({&layout.shape, 1}));
    const WindowWalk walk =
        kernel::walk_of(square_window(factor, factor, 0, 0), output.shape.size(), layout.shape.size());
    const auto enlarge = [=](Rig& rig) { return kernel::Upsample{walk, 0.7F, layout.make(rig), output.make(rig)}; };
    cases.push_back({"enlarge " + layout.name(), enlarge});
    cases.push_back({"enlarge backward " + layout.name(), [=](Rig& rig) {
                       const kernel::Upsample forward = enlarge(rig);
                       const kernel::UpsampleBackward call = {walk, forward.gain, output.make(rig), layout.make(rig)};
                       rig.differentiate({forward}, forward.y, {call.dy}, forward.x, call.dx);
                       return call;
                     }});
  }
  add_pool(cases, {2, {8, 6, 8}}, square_window(2, 2, 0, 0));
  add_pool(cases, {2, {8, 7, 8}}, square_window(2, 2, 0, 0));
  add_pool(cases, layouts[0], square_window(2, 1, 0, 1));
  add_pool(cases, layouts[1], square_window(3, 2, 0, 0));
  add_pool(cases, layouts[3], square_window(2, 3, 0, 0));
  add_pool(cases, {1, {8, 7, 9}}, square_window(13, 1, 6, 6));
  add_pool(cases, {1, {8, 19, 18}}, square_window(17, 4, 8, 8));
}

void add_optimiser(Cases& cases) {
  for (const int64_t length : {1, 1003, 1004}) {
    for (const double odd_value : {1.0, -600.0, HUGE_VAL, static_cast<double>(NAN)}) {
      cases.push_back({fmt::format("accumulate {} values, one of them {}", length, odd_value), [=](Rig& rig) {
                         const View gradient = rig.tensor(1, {length, 1, 1});
                         rig.memory().at(gradient, length / 2) = odd_value;
                         return kernel::Accumulate{
                             gradient, rig.floats(length),
                             odd_value == 1 ? View{} : rig.memory().add_structure(LossScale{4, 1})};
                       }});
    }
    for (const float largest : {0.F, 9.F, INFINITY}) {  // 0 stands for no loss scaling
      cases.push_back({fmt::format("update {} values after a gradient of {}", length, largest), [=](Rig& rig) {
                         return kernel::SgdStep{
                             .rule = {0.9F, 0.01F, 6, 0.5F},
                             .decaying = length,
                             .scalars = scalars(rig),
                             .loss_scale = largest > 0 ? rig.memory().add_structure(LossScale{4, largest}) : View{},
                             .values = rig.floats(length + 7),
                             .velocity = rig.floats(length + 7),
                             .gradient = largest > 0 ? rig.floats(length + 7) : View{},
                             .working = is_half(rig.precision()) ? rig.tensor(1, {length, 1, 1}) : View{}};
                       }});
    }
  }
  for (const float largest : {1.F, 30000.F, INFINITY}) {
    cases.push_back({fmt::format("adjust the loss scale after {}", largest), [=](Rig& rig) {
                       return kernel::AdjustLossScale{rig.memory().add_structure(LossScale{4, largest, 9})};
                     }});
  }
}

}  // namespace

std::vector<KernelCase> kernel_cases() {
  Cases cases = head_cases();
  std::ranges::move(anchor_free_cases(), std::back_inserter(cases));
  std::ranges::move(formula_cases(), std::back_inserter(cases));
  std::ranges::move(fused_cases(), std::back_inserter(cases));
  std::ranges::move(tensor_cases(), std::back_inserter(cases));
  add_elementwise(cases);
  add_convolutions(cases);
  add_batch_norm(cases);
  add_resampling(cases);
  add_optimiser(cases);
  return cases;
}

}  // namespace snugnet::testing
