#include <cmath>

#include "kernels/layouts.hpp"

namespace snugnet::testing {
namespace {

using kernel::Direction;

/// Where the reference takes a finite difference for every channel of every pixel.
const std::vector<Layout> narrow_layouts = {layouts[0], layouts[2], layouts[4], {2, {1, 2, 3}}};

void add_images(Cases& cases) {
  for (const int64_t channels : {1, 3}) {
    const auto bytes = [=](Rig& rig) {
      const View view = rig.memory().add(DataType::uint8, 3, {channels, 9, 7});
      rig.fill(view, [&] { return rig.uniform(100, 256); });
      return view;
    };
    const auto moments = [=](Rig& rig) { return rig.floats(6 * channels, 0.2, 2).reshaped(3, {2 * channels, 1, 1}); };
    cases.push_back({"measure images", [=](Rig& rig) { return kernel::ImageMoments{bytes(rig), moments(rig)}; }});
    for (const bool drawn : {false, true}) {
      cases.push_back({fmt::format("load {} channels, standardised {}", channels, drawn), [=](Rig& rig) {
                         return kernel::LoadScaled{{{{2, -1}, {3, -0.5F}, {0.5F, 1}}},
                                                   bytes(rig),
                                                   drawn ? moments(rig) : View{},
                                                   rig.tensor(3, {4, 9, 7})};
                       }});
      cases.push_back({fmt::format("cut {} channels, drawn {}", channels, drawn), [=](Rig& rig) {
                         return kernel::Cut{true,
                                            {2, -1},
                                            drawn ? scalars(rig) : View{},
                                            rig.tensor(6, {channels, 9, 8}),
                                            rig.tensor(6, {drawn ? 8 : channels, 6, 5})};
                       }});
    }
  }
}

/// A forward kernel from `input` to `output`, and its backward kernel. Both take their operands first.
template <class Forward, class Backward>
void add_pair(Cases& cases, const std::string& name, const Layout& input, const Layout& output, const Forward& forward,
              const Backward& backward) {
  const auto make = [=](Rig& rig) { return forward(kernel::Map{input.make(rig), output.make(rig)}); };
  cases.push_back({name + " " + input.name(), make});
  cases.push_back({name + " backward " + input.name(), [=](Rig& rig) {
                     const kernel::Map map = {input.make(rig), output.make(rig)};
                     const kernel::MapBackward back = {map.x, output.make(rig), input.packed(rig)};
                     rig.differentiate({forward(map)}, map.y, {back.dy}, map.x, back.dx);
                     return backward(back);
                   }});
}

void add_average(Cases& cases, const Layout& layout, const Window& window, bool counts_padding) {
  const Layout output = layout.with(AveragePool{window}.output_shape({&layout.shape, 1}));
  const WindowWalk walk = kernel::walk_of(window, layout.shape.size(), output.shape.size());
  add_pair(
      cases, fmt::format("average {}/{}, padding counts {}", window.size.width, window.stride.width, counts_padding),
      layout, output,
      [=](const kernel::Map& map) {
        return kernel::Average{map, walk, counts_padding};
      },
      [=](const kernel::MapBackward& back) {
        return kernel::AverageBackward{{{}, back.dy, back.dx}, walk, counts_padding};
      });
}

void add_within_pixels(Cases& cases) {
  for (const Layout& layout : narrow_layouts) {
    for (const ResponseRule& rule : {ResponseRule{5, 0.3F, 0.75F, 2}, ResponseRule{4, 0.5F, 0.6F, 1, true}}) {
      add_pair(
          cases, fmt::format("damp by {}", rule.size), layout, layout,
          [=](const kernel::Map& map) {
            return kernel::Lrn{map, rule};
          },
          [=](const kernel::MapBackward& back) {
            return kernel::LrnBackward{back, rule};
          });
    }
    if (layout.shape.channels < 16) continue;  // a share near 1 leaves a gradient that is all rounding
    for (const bool softmax : {false, true}) {
      add_pair(
          cases, fmt::format("normalise channels, softmax {}", softmax), layout, layout,
          [=](const kernel::Map& map) {
            return kernel::NormaliseChannels{map, softmax};
          },
          [=](const kernel::MapBackward& back) {
            return kernel::NormaliseChannelsBackward{back, softmax};
          });
    }
  }
}

void add_folds(Cases& cases) {
  for (const auto& [fold, layout] : {std::pair(SpaceToDepth{SpaceToDepth::Order::yolov2, 2}, Layout{2, {12, 6, 10}, 3}),
                                     {SpaceToDepth{SpaceToDepth::Order::blocks, 3}, {2, {5, 6, 9}}},
                                     {SpaceToDepth{SpaceToDepth::Order::flat}, {3, {5, 3, 7}, 1}}}) {
    const BlockLattice lattice = fold.lattice(layout.shape);
    add_pair(
        cases, fmt::format("shuffle {}", static_cast<int>(fold.order)), layout,
        layout.with(fold.output_shape({&layout.shape, 1})),
        [=](const kernel::Map& map) {
          return kernel::SpaceToDepth{map, lattice};
        },
        [=](const kernel::MapBackward& back) {
          return kernel::SpaceToDepth{{back.dy, back.dx}, lattice, true};
        });
  }
}

void add_overlays(Cases& cases) {
  const Layout layout = {2, {7, 6, 5}, 1};
  for (const Shape& shape : {Shape{4, 6, 5}, {9, 12, 10}, {7, 11, 9}, {3, 2, 2}, {8, 13, 2}}) {
    const Layout other = layout.with(shape);
    add_pair(
        cases, "overlay", other, layout,
        [](const kernel::Map& map) {
          return kernel::Overlay{{}, map.x, map.y};
        },
        [](const kernel::MapBackward& back) {
          return kernel::Overlay{{}, back.dy, back.dx};
        });
    cases.push_back({"overlay in place " + other.name(), [=](Rig& rig) {
                       const View y = layout.make(rig);
                       return kernel::Overlay{y, other.make(rig), y};
                     }});
  }
}

void add_gates(Cases& cases, const Layout& layout) {
  const Layout pixel = layout.with({layout.shape.channels, 1, 1});
  for (const Layout& gate : {layout, pixel}) {
    cases.push_back({fmt::format("multiply {} by {}", layout.name(), gate.name()), [=](Rig& rig) {
                       return kernel::Multiply{{layout.make(rig)}, gate.make(rig), layout.make(rig)};
                     }});
  }
  cases.push_back({"sum pixels " + layout.name(), [=](Rig& rig) {
                     return kernel::SumPixels{0.25F, {layout.make(rig)}, {}, pixel.make(rig)};
                   }});
  for (const Activation activation : {Activation::swish, Activation::relu6}) {
    const std::string name = fmt::format("after {} on {}", static_cast<int>(activation.kind), layout.name());
    cases.push_back(
        {"squeeze " + name, [=](Rig& rig) {
           return kernel::SumPixels{0.25F, activated(rig, layout, activation), layout.make(rig), pixel.make(rig)};
         }});
    cases.push_back({"excite " + name, [=](Rig& rig) {
                       return kernel::Multiply{activated(rig, layout, activation), pixel.make(rig), layout.make(rig),
                                               pixel.make(rig), 0.3F};
                     }});
  }
  cases.push_back({"global average's gradient " + layout.name(), [=](Rig& rig) {
                     const kernel::SumPixels forward = {0.25F, {layout.make(rig)}, {}, pixel.make(rig)};
                     const kernel::Multiply call = {.y = layout.make(rig), .addend = pixel.make(rig), .gain = 0.25F};
                     rig.differentiate({forward}, forward.y, {call.addend}, forward.a.x, call.y);
                     return call;
                   }});
  cases.push_back({"gate's gradient " + layout.name(), [=](Rig& rig) {
                     const kernel::Multiply forward = {{layout.make(rig)}, pixel.make(rig), layout.make(rig)};
                     const kernel::SumPixels call = {1, forward.input, layout.make(rig), pixel.packed(rig)};
                     rig.differentiate({forward}, forward.y, {call.b}, forward.gate, call.y);
                     return call;
                   }});
}

void add_local_filter(Cases& cases, const Layout& layout, int size) {
  const int64_t filters = values_in(layout.shape);
  const int64_t length = filters * size * size;
  for (const Direction direction : {Direction::forward, Direction::input_gradient, Direction::weight_gradient}) {
    cases.push_back(
        {fmt::format("filter locally by {}, direction {}, {}", size, static_cast<int>(direction), layout.name()),
         [=](Rig& rig) {
           const kernel::LocallyConnected forward = {Direction::forward,  size,
                                                     layout.make(rig),    rig.tensor(1, {length, 1, 1}),
                                                     rig.floats(filters), layout.make(rig)};
           if (direction == Direction::forward) return forward;
           kernel::LocallyConnected call = {direction, size, forward.x, forward.weights, {}, layout.make(rig)};
           const auto check = [&](const View& variable, const View& gradient) {
             rig.differentiate({forward}, forward.y, {call.y}, variable, gradient);
           };
           if (direction == Direction::input_gradient) {
             check(forward.x, call.x = layout.packed(rig));
             return call;
           }
           call.weights = rig.tensor(1, {length + filters, 1, 1});
           check(forward.weights, call.weights.range(0, length));
           check(forward.bias, call.weights.range(length, filters));
           return call;
         }});
  }
}

void add_updates(Cases& cases) {
  constexpr int64_t length = 1003;
  const auto working = [](Rig& rig) { return is_half(rig.precision()) ? rig.tensor(1, {length - 7, 1, 1}) : View{}; };
  for (const bool adam : {false, true}) {
    for (const float largest : {0.F, 9.F, INFINITY}) {  // 0 stands for no loss scaling
      cases.push_back({fmt::format("adam step, Adam {}, after a gradient of {}", adam, largest), [=](Rig& rig) {
                         return kernel::AdamStep{
                             .rule = {0.9F, 0.99F, 0.01F, 0.2F, 0.5F, 0.3F},
                             .decaying = length - 7,
                             .scalars = rig.memory().add_structure(StepScalars{1, 3, 0, 0.3F, 0.271F, 0.0297F}),
                             .loss_scale = largest > 0 ? rig.memory().add_structure(LossScale{4, largest}) : View{},
                             .values = rig.floats(length),
                             .mean = adam ? rig.floats(length) : View{},
                             .squares = rig.floats(length, 0, 1),
                             .gradient = rig.floats(length),
                             .working = working(rig)};
                       }});
    }
  }
  for (const StepScalars& now :
       {StepScalars{.towards_weights = 1}, {.towards_weights = 0.01F}, {.towards_average = 1}, {}}) {
    cases.push_back(
        {fmt::format("ema by {} and {}", now.towards_weights, now.towards_average), [=](Rig& rig) {
           return kernel::Ema{rig.memory().add_structure(now), rig.floats(length), rig.floats(length), working(rig)};
         }});
  }
}

}  // namespace

std::vector<KernelCase> formula_cases() {
  Cases cases;
  add_images(cases);
  add_within_pixels(cases);
  add_folds(cases);
  add_overlays(cases);
  add_updates(cases);
  for (const Layout& layout : layouts) {
    add_average(cases, layout, square_window(3, 2, 0, 2), layout.images % 2 == 0);
    add_gates(cases, layout);
  }
  add_average(cases, layouts[1], square_window(3, 1, 1, 1), false);
  add_average(cases, layouts[0], {{7, 3}, {7, 3}}, true);
  add_local_filter(cases, layouts[0], 3);
  add_local_filter(cases, layouts[2], 4);
  add_local_filter(cases, layouts[4], 1);
  return cases;
}

}  // namespace snugnet::testing
