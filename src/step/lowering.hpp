#pragma once

// One function for each kind of layer emits its forward calls, and returns what emits its backward calls.

#include "step/pass.hpp"

namespace snugnet {

// filter_layers.cpp: those with weights.
Backward lower_layer(Pass& pass, const Convolution& convolution);
Backward lower_layer(Pass& pass, const Connected& connected);
Backward lower_layer(Pass& pass, const LocalFilter& local);
Backward lower_layer(Pass& pass, const BatchNorm& norm);

// head_layers.cpp. Each keeps its input. The loss waits for the backward pass, so that its gradient is not held
// meanwhile.
Backward lower_layer(Pass& pass, const YoloHead& head);
Backward lower_layer(Pass& pass, const RegionHead& head);
Backward lower_layer(Pass& pass, const ClassHead& head);
Backward lower_layer(Pass& pass, const JointHead& head);

/// Turns `x`, the input of the current layer's activation, into its gradient.
void activate_backward(Pass& pass, Activation activation, const kernel::Terms& terms, const View& x,
                       const View& dbias = {}, const View& dscale = {});

/// Ends the current layer with an activation of z, which `fill` computes. It keeps z, in the output's place where that
/// tells as much. `backward` is given z's gradient, which the layer holds until it returns.
Backward activated(Pass& pass, Activation activation, const std::function<void(const View& z)>& fill,
                   std::function<void(const View& dz)> backward);

}  // namespace snugnet
