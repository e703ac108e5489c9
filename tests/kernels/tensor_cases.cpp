// Layer norm, resizing, the general loops, and what else only a guest's networks have.

#include "kernels/layouts.hpp"

namespace snugnet::testing {
namespace {

using Term = kernel::Strided::Term;
using Steps = std::vector<int64_t>;

/// Just large enough for the strides.
View operand(Rig& rig, const Steps& lengths, const Strides& strides, bool fp32, double low = -2) {
  if (strides.steps.empty()) return {};
  int64_t last = strides.offset;
  for (size_t axis = 0; axis < lengths.size(); ++axis)
    last += (lengths[axis] - 1) * std::max<int64_t>(strides.steps[axis], 0);
  return fp32 ? rig.floats(last + 1, low, 2) : rig.tensor(1, {last + 1, 1, 1}, 0, low, 2);
}

struct Loops {
  std::string name;
  kernel::Strided call;
  Steps lengths;
  std::array<Strides, 4> strides;
  double lowest = -2;

  /// b and the result of a reduction are fp32 in every precision.
  Kernel operator()(Rig& rig) const {
    kernel::Strided own = call;
    own.a = operand(rig, lengths, strides[0], false, lowest);
    own.b = operand(rig, lengths, strides[1], true, lowest);
    own.dy = operand(rig, lengths, strides[2], false);
    own.y = operand(rig, lengths, strides[3], std::ranges::count(strides[3].steps, 0) > 0);
    own.walk(lengths, strides);
    return own;
  }
};

void add_loops(Cases& cases) {
  const Function product = {Function::multiply, 0.5F};
  const Strides rows = {0, {12, 1}};
  std::vector<Loops> all = {
      {"one value", {}, {1}, {{{3, {1}}, {}, {}, {0, {1}}}}},
      {"permutation", {}, {3, 5, 7, 8}, {{{0, {280, 1, 5, 35}}, {}, {}, {0, {280, 56, 8, 1}}}}},
      {"flipped slice into a part", {.keeps_rest = true}, {6, 8}, {{{61, {-12, 1}}, {}, {}, {4, {16, 1}}}}},
      {"six axes", {}, {2, 3, 2, 3, 2, 3}, {{{0, {1, 2, 6, 12, 36, 72}}, {}, {}, {0, {108, 36, 18, 6, 3, 1}}}}},
      {"sum of everything", {}, {70001}, {{{0, {1}}, {}, {}, {0, {0}}}}, 0},
      {"sums along rows", {}, {45, 300}, {{{0, {300, 1}}, {}, {}, {0, {1, 0}}}}},
      {"sums along short rows", {}, {900, 3}, {{{0, {3, 1}}, {}, {}, {0, {1, 0}}}}},
      {"sums down columns", {}, {2, 3000, 12}, {{{0, {36000, 12, 1}}, {}, {}, {0, {1, 0, 2}}}}},
      {"sums down odd columns", {product}, {5000, 3}, {{{0, {3, 1}}, {0, {1, 0}}, {}, {0, {0, 1}}}}},
      {"group sums", {product}, {2, 50, 4, 6}, {{{0, {1200, 24, 6, 1}}, {0, {1200, 24, 6, 1}}, {}, {0, {4, 0, 1, 0}}}}},
      {"largest", {.takes_largest = true}, {3, 9000}, {{{0, {9000, 1}}, {}, {}, {0, {1, 0}}}}},
      {"matrix products",
       {product},
       {2, 70, 37, 66},
       {{{5, {2590, 37, 1, 0}}, {2, {2442, 0, 66, 1}}, {}, {0, {4620, 66, 0, 1}}}}},
      {"transposed matrix product",
       {product},
       {9, 3, 7, 20},
       {{{0, {1, 70, 9, 0}}, {0, {0, 7, 1, 21}}, {}, {0, {1, 0, 0, 9}}}}}};
  for (int kind = 0; kind <= Function::equal; ++kind) {
    const Function function = {static_cast<Function::Kind>(kind), kind == Function::clamp ? -0.3F : -1.5F, 0.7F};
    const Strides b = function.is_binary() ? Strides{0, {0, 1}} : Strides{};
    const double lowest = kind == Function::power || kind == Function::log || kind == Function::divide ? 0.3 : -2;
    const std::string name = fmt::format("function {}", kind);
    all.push_back({name, {function}, {5, 12}, {rows, b, {}, rows}, lowest});
    if (!function.is_differentiable()) continue;
    all.push_back({name + " backward", {function, Term::gradient_of_a}, {5, 12}, {rows, b, rows, rows}, lowest});
    if (function.is_binary())
      all.push_back({name + " backward to b", {function, Term::gradient_of_b}, {5, 12}, {rows, b, rows, b}, lowest});
  }
  for (const Loops& loops : all) cases.push_back({"strided " + loops.name, loops});
}

void add_resizes(Cases& cases) {
  for (const Layout& layout : {layouts[0], layouts[1], layouts[6]}) {
    for (const Resize& resize :
         {Resize{{13, 4}, AxisResize::nearest, false, 0.6875F, 2.75F},
          Resize{{13, 4}, AxisResize::nearest, true, 0.6875F, 2.75F},
          Resize{{18, 5}, AxisResize::linear, true, 0.5F, 2.25F}, Resize{{1, 21}, AxisResize::linear, false, 0, 0.5F},
          Resize{{12, 6}, AxisResize::cubic, true, 0.75F, 1.75F}, Resize{{4, 13}, AxisResize::area}}) {
      const Layout output = layout.with(resize.output_shape({&layout.shape, 1}));
      const std::string name = fmt::format("resize {} of {}", static_cast<int>(resize.method), layout.name());
      const auto forward = [=](Rig& rig) {
        return kernel::Resize{resize.walk(layout.shape, false), layout.make(rig), output.make(rig)};
      };
      cases.push_back({name, forward});
      cases.push_back(
          {name + " backward", [=](Rig& rig) {
             const kernel::Resize call = forward(rig);
             const kernel::Resize back = {resize.walk(layout.shape, true), output.make(rig), layout.packed(rig)};
             rig.differentiate({call}, call.y, {back.x}, call.x, back.y);
             return back;
           }});
    }
  }
}

void add_layer_norms(Cases& cases) {
  for (const Layout& layout :
       std::vector<Layout>{{3, {8, 19, 11}}, {2, {96, 9, 7}}, {1, {264, 3, 3}}, {1, {1024, 2, 5}}}) {
    const int64_t channels = layout.shape.channels;
    const auto forward = [=](Rig& rig) {
      return kernel::LayerNorm{1e-3F, rig.tensor(layout.images, layout.shape, 0, 1, 5), rig.floats(channels),
                               rig.floats(channels), layout.packed(rig)};
    };
    cases.push_back({"layer norm of " + layout.name(), forward});
    for (const bool of_scale : {true, false}) {
      cases.push_back({"layer norm backward of " + layout.name(), [=](Rig& rig) {
                         constexpr int64_t shares = 2;
                         const kernel::LayerNorm call = forward(rig);
                         const kernel::LayerNormBackward back = {call.epsilon,
                                                                 call.x,
                                                                 call.scale,
                                                                 layout.packed(rig),
                                                                 layout.packed(rig),
                                                                 rig.floats(shares * channels),
                                                                 rig.floats(shares * channels)};
                         const kernel::Accumulate total = {of_scale ? back.dscale : back.dbias, rig.floats(channels)};
                         rig.precede(back, back.dscale);
                         rig.pass_over(back.dbias);
                         rig.differentiate({call}, call.y, {back.dy}, call.x, back.dx);
                         rig.differentiate({call}, call.y, {back.dy}, of_scale ? call.scale : call.bias, total.total,
                                           true);
                         return total;
                       }});
    }
  }
}

/// The two forms of it: after a frozen batch norm with a bias before that, and after a residual sum.
void add_fused_activations(Cases& cases) {
  for (const Layout& layout : layouts) {
    for (const bool residual : {false, true}) {
      cases.push_back(
          {fmt::format("fused activate backward of {}, residual {}", layout.name(), residual), [=](Rig& rig) {
             const int64_t channels = layout.shape.channels;
             kernel::Terms terms = make_terms(rig, Before::frozen_batch_norm, channels);
             terms.prior_bias = rig.floats(channels);
             kernel::FusedActivateBackward call = {{Activation::erf_gelu, terms, layout.packed(rig), layout.make(rig)}};
             call.sums = partial_sums(rig, call.x);
             const kernel::GradientFinish finish = {
                 call.sums, terms, channels, rig.floats(channels), rig.floats(channels), {}, rig.floats(channels)};
             if (residual) {
               call = {{Activation::relu, {}, call.x, call.dy, layout.packed(rig)},
                       {layout.packed(rig), {}, terms},
                       call.sums};
               rig.allow_rounding_within();
             } else {
               const kernel::Activate forward = {call.activation, terms, call.x, {}, layout.packed(rig)};
               rig.differentiate({forward}, forward.y, {call.dy}, terms.prior_bias, finish.dprior_bias, true);
             }
             rig.precede(call, call.sums.memory);
             return finish;
           }});
    }
  }
}

}  // namespace

std::vector<KernelCase> tensor_cases() {
  Cases cases;
  add_loops(cases);
  add_resizes(cases);
  add_layer_norms(cases);
  add_fused_activations(cases);
  cases.push_back({"uniform", [](Rig& rig) {
                     return kernel::Uniform{3, scalars(rig), rig.floats(60).reshaped(2, {5, 2, 3})};
                   }});
  cases.push_back({"handover", [](Rig& rig) { return kernel::Handover{{layouts[0].packed(rig)}, {View{}}}; }});
  return cases;
}

}  // namespace snugnet::testing
