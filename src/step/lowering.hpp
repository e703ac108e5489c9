#pragma once

// One function for each operation emits the forward calls of the Fused that it leads, and returns what emits the
// backward calls.

#include "step/pass.hpp"

namespace snugnet {

// lower_filters.cpp: those with parameters.
Backward lower(Pass& pass, const Convolution& convolution);
Backward lower(Pass& pass, const Linear& linear);
Backward lower(Pass& pass, const LocallyConnected& local);
Backward lower(Pass& pass, const BatchNorm& norm);
Backward lower(Pass& pass, const LayerNorm& norm);

// lower_tensors.cpp: those of graph/tensor_operations.hpp.
Backward lower(Pass& pass, const Input& input);
Backward lower(Pass& pass, const Uniform& uniform);
Backward lower(Pass& pass, const Strided& strided);
Backward lower(Pass& pass, const Supply& supply);

// lower_heads.cpp. Each head keeps its input. The loss waits for the backward pass, so that its gradient is not held
// meanwhile.
Backward lower(Pass& pass, const YoloHead& head);
Backward lower(Pass& pass, const RegionHead& head);
Backward lower(Pass& pass, const AnchorFreeHead& head);
Backward lower(Pass& pass, const ClassHead& head);
Backward lower(Pass& pass, const JointHead& head);
Backward lower(Pass& pass, const Output& output);

/// The view itself, or a packed copy.
View packed(Pass& pass, const View& view, Role role = Role::activation);

/// What gives the gradient before an activation of terms(x), where that ends the current Fused.
kernel::ActivationGradient gradient_before(Pass& pass, Activation activation, const kernel::Terms& terms,
                                           const View& x);

/// Ends the current Fused with an activation of z, which `fill` computes. It keeps z, in the output's place where that
/// tells as much. `backward` is given z's gradient, which is held until it returns. Under `fill_activates` the slope
/// must survive, and `fill` gives the output itself.
Backward activated(Pass& pass, Activation activation, const std::function<void(const View& z)>& fill,
                   std::function<void(const View& dz)> backward, bool fill_activates = false);

}  // namespace snugnet
