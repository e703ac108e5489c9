#include "cards/own_convolutions.hpp"

#include "backend/cuda/kernels.hpp"

namespace snugnet::cuda {
namespace {

void launch_backward(const kernel::FusedConvolveBackward& call, float* dweights, const Frame& frame) {
  call.problem().is_depthwise() ? launch_depthwise(call, dweights, frame) : launch_dense(call, dweights, frame);
}

}  // namespace

void launch(const kernel::FusedConvolve& call, const Frame& frame) {
  call.problem().is_depthwise() ? launch_depthwise(call, frame) : launch_dense(call, frame);
}

void launch(const kernel::FusedConvolveBackward& call, const Frame& frame) {
  launch_backward(call, frame.at.of<float>(call.dweights), frame);
}

void launch_own(const kernel::Convolve& call, const Frame& frame) {
  if (call.direction == kernel::Direction::forward)
    return launch(kernel::FusedConvolve{call.window, call.groups, {call.x}, call.weights, call.y}, frame);

  kernel::FusedConvolveBackward backward = {.window = call.window,
                                            .groups = call.groups,
                                            .weights = call.weights,
                                            .dy = call.y,
                                            .earlier = call.accumulate ? call.x : View{},
                                            .shares = shares_of(call.problem(), frame.chip)};
  if (call.direction == kernel::Direction::input_gradient) {
    backward.dx = call.x;
    return launch_backward(backward, nullptr, frame);
  }
  backward.input.x = call.x;
  auto* partials = reinterpret_cast<float*>(frame.workspace);
  launch_backward(backward, partials, frame);
  add_weight_gradients(backward.shares, partials, call.weights, frame);
}

}  // namespace snugnet::cuda
