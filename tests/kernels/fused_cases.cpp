// The fused convolutions. Their references are made of the plain kernels', which finite differences check.

#include "kernels/layouts.hpp"

namespace snugnet::testing {
namespace {

struct FusedProblem {
  std::string name;
  Layout input;
  Convolution convolution;
  bool has_input_gradient = true;

  Layout output() const { return input.with(convolution.output_shape({&input.shape, 1})); }
  View weights(Rig& rig) const {
    const Size size = convolution.window.size;
    return rig.tensor(convolution.filters, {input.shape.channels / convolution.groups, size.height, size.width});
  }
  /// Some blocks then take several tiles, and some none.
  int shares() const { return 1 + static_cast<int>((input.shape.height + convolution.filters / 8) % 5); }
};

FusedProblem depthwise(std::string name, const Layout& input, const Window& window) {
  return {"depthwise " + std::move(name), input, {input.shape.channels, window, input.shape.channels}};
}

std::vector<FusedProblem> fused_problems() {
  const Window pointwise = square_window(1, 1, 0, 0);
  return {depthwise("3x3", {2, {72, 19, 23}, 8}, square_window(3, 1, 1, 1)),
          depthwise("3x3 of many tiles", {1, {8, 70, 67}}, square_window(3, 1, 1, 1)),
          depthwise("strided 3x3", {2, {24, 18, 21}}, square_window(3, 2, 1, 1)),
          depthwise("strided 3x3, padded after", {2, {16, 12, 10}}, square_window(3, 2, 0, 1)),
          depthwise("5x5", {3, {136, 7, 7}}, square_window(5, 1, 2, 2)),
          depthwise("strided 5x5", {1, {40, 15, 14}, 3}, square_window(5, 2, 2, 2)),
          depthwise("strided 5x5, padded as TensorFlow does", {2, {24, 8, 4}}, square_window(5, 2, 1, 2)),
          depthwise("7x7", {1, {16, 13, 9}}, square_window(7, 1, 3, 3)),
          depthwise("strided 7x7", {2, {5, 11, 16}}, square_window(7, 2, 3, 3)),
          depthwise("of odd channels", {2, {37, 9, 6}, 1}, square_window(3, 1, 1, 1)),
          depthwise("without padding", {2, {8, 9, 12}}, square_window(5, 2, 0, 0)),
          depthwise("dilated", {2, {8, 13, 10}}, square_window(5, 1, 4, 4, 2)),
          depthwise("dilated, with little padding", {1, {8, 13, 14}}, square_window(3, 1, 1, 2, 3)),
          depthwise("1x4", {2, {8, 5, 9}}, {{1, 4}, {1, 1}, {0, 0, 1, 2}}),
          {"1x1", {2, {64, 13, 11}, 8}, {64, pointwise}},
          {"narrow 1x1", {3, {8, 31, 17}}, {8, pointwise}},
          {"widening 1x1", {2, {24, 9, 14}}, {136, pointwise}},
          {"narrowing 1x1", {2, {96, 10, 7}}, {40, pointwise}},
          {"1x1 with many weights", {1, {104, 11, 9}}, {96, pointwise}},
          {"1x1 that skips pixels", {2, {16, 9, 12}}, {24, square_window(1, 2, 0, 0)}},
          {"first layer", {2, {8, 21, 37}}, {32, square_window(3, 1, 1, 1)}, false},
          {"strided first layer", {2, {8, 22, 19}}, {24, square_window(3, 2, 1, 1)}, false},
          {"strided first layer, padded after", {2, {8, 22, 20}}, {32, square_window(3, 2, 0, 1)}, false},
          {"7x7 first layer", {1, {8, 23, 20}}, {32, square_window(7, 2, 3, 3)}, false},
          {"3x3", {1, {32, 18, 19}, 8}, {32, square_window(3, 1, 1, 1)}},
          {"strided 3x3", {2, {16, 18, 21}}, {40, square_window(3, 2, 1, 1)}},
          {"strided 3x3 without padding", {1, {8, 20, 17}}, {8, square_window(3, 2, 0, 0)}},
          {"2x3", {2, {24, 7, 10}}, {16, {{2, 3}, {1, 1}, {1, 0, 2, 1}}}},
          {"groups of 4", {1, {64, 9, 11}}, {64, square_window(3, 1, 1, 1), 16}},
          {"strided groups of 16", {2, {64, 9, 8}}, {64, square_window(3, 2, 1, 1), 4}}};
}

/// Without an activation, it has neither prologue nor sums.
Kernel fused_forward(Rig& rig, const FusedProblem& problem, std::optional<Activation> activation) {
  kernel::FusedConvolve call = {
      problem.convolution.window, problem.convolution.groups,
      activation ? activated(rig, problem.input, *activation) : kernel::Activated{problem.input.packed(rig)},
      problem.weights(rig), problem.output().packed(rig)};
  if (!activation) return call;
  call.sums = rig.memory().add_partial_sums(call.y, problem.shares());
  rig.precede(call, call.sums.memory);
  const int64_t channels = call.y.shape.channels;
  return kernel::BatchNormFinish{call.sums, {}, rig.floats(channels), rig.floats(channels)};
}

enum class Wanted : uint8_t { everything, input_gradient, weight_gradient };

/// With everything, it has both prologues. Otherwise dy is the convolution's own gradient.
Kernel fused_backward(Rig& rig, const FusedProblem& problem, Activation activation, Wanted wanted) {
  const Layout output = problem.output();
  kernel::FusedConvolveBackward call = {.window = problem.convolution.window,
                                        .groups = problem.convolution.groups,
                                        .input = activated(rig, problem.input, activation),
                                        .weights = problem.weights(rig),
                                        .dy = output.make(rig),
                                        .shares = problem.shares()};
  if (wanted != Wanted::weight_gradient && problem.has_input_gradient) call.dx = problem.input.packed(rig);
  if (wanted == Wanted::input_gradient) {
    call.earlier = call.dx;
    return call;
  }
  call.dweights = rig.floats(call.shares * call.weights.elements());
  const kernel::Accumulate accumulate = {call.dweights, rig.floats(call.weights.elements())};
  if (wanted == Wanted::weight_gradient) {
    rig.precede(call, call.dweights);
    return accumulate;
  }

  // The lines through the statistics are in each backend's own terms, so the calls that make them come first.
  const int64_t filters = output.shape.channels;
  call.output = activated(rig, output, activation);
  call.through_statistics = rig.floats(2 * filters);
  const kernel::PartialSums sums = partial_sums(rig, call.dy);
  rig.precede(kernel::GradientReduce{{activation, call.output.terms, call.output.x, call.dy}, sums}, sums.memory);
  rig.precede(kernel::GradientFinish{sums, call.output.terms, filters, {}, {}, call.through_statistics},
              call.through_statistics);
  if (!call.dx) {
    rig.precede(call, call.dweights);
    return accumulate;
  }
  const int64_t channels = problem.input.shape.channels;
  const kernel::PartialSums input_sums = rig.memory().add_partial_sums(call.dx, call.shares);
  call.earlier = problem.input.make(rig);
  call.sums = input_sums.memory;
  rig.precede(call, call.dweights);
  rig.precede(accumulate, call.sums);
  return kernel::GradientFinish{input_sums, call.input.terms, channels, rig.floats(channels), rig.floats(channels)};
}

}  // namespace

std::vector<KernelCase> fused_cases() {
  const Activation activations[] = {
      Activation::swish, {Activation::leaky, 0.1F}, Activation::mish, Activation::relu6, Activation::linear};
  Cases cases;
  size_t turn = 0;
  for (const FusedProblem& problem : fused_problems()) {
    const Activation activation = activations[turn++ % std::size(activations)];
    const auto add = [&](std::string_view what, std::function<Kernel(Rig&)> build) {
      cases.push_back(
          {fmt::format("fused {}, {}", problem.name, what), std::move(build), !problem.name.starts_with("depthwise")});
    };
    add("alone", [=](Rig& rig) { return fused_forward(rig, problem, {}); });
    add("forward", [=](Rig& rig) { return fused_forward(rig, problem, activation); });
    add("backward", [=](Rig& rig) { return fused_backward(rig, problem, activation, Wanted::everything); });
    add("for the weights", [=](Rig& rig) { return fused_backward(rig, problem, activation, Wanted::weight_gradient); });
    if (problem.has_input_gradient)
      add("for the input", [=](Rig& rig) { return fused_backward(rig, problem, activation, Wanted::input_gradient); });
  }
  return cases;
}

}  // namespace snugnet::testing
