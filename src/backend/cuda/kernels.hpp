#pragma once

#include <cuda_runtime_api.h>

#include "cards/tiling.hpp"
#include "kernels/addresses.hpp"
#include "runtime/crossing.hpp"

// Our own CUDA kernels. None adds floats atomically, so each gives the same bits every time on one kind of card.
namespace snugnet::cuda {

/// The memory of one call, and where it runs.
struct Frame {
  const Addresses& at;
  std::byte* workspace;
  cudaStream_t stream;
  Chip chip;
};

Bytes loss_workspace_bytes(int64_t slots, int multiprocessors);

template <class Kind>
Bytes workspace_bytes([[maybe_unused]] const Kind& call, [[maybe_unused]] int multiprocessors) {
  if constexpr (std::is_base_of_v<kernel::Loss, Kind>) return loss_workspace_bytes(call.slots(), multiprocessors);
  return 0;
}
Bytes workspace_bytes(const kernel::YoloLoss& call, int multiprocessors);
inline Bytes workspace_bytes(const kernel::AnchorFreeLoss& call, int /*multiprocessors*/) {
  return call.workspace_bytes();
}
inline Bytes workspace_bytes(const kernel::Strided& call, int /*multiprocessors*/) { return strided_workspace(call); }

void launch(const kernel::LoadImages& call, const Frame& frame);
void launch(const kernel::Clear& call, const Frame& frame);
void launch(const kernel::Copy& call, const Frame& frame);
void launch(const kernel::Sum& call, const Frame& frame);
void launch(const kernel::Drop& call, const Frame& frame);
void launch(const kernel::BatchNormReduce& call, const Frame& frame);
void launch(const kernel::FoldSums& call, const Frame& frame);
void launch(const kernel::BatchNormFinish& call, const Frame& frame);
void launch(const kernel::GradientReduce& call, const Frame& frame);
void launch(const kernel::GradientFinish& call, const Frame& frame);
void launch(const kernel::Activate& call, const Frame& frame);
void launch(const kernel::ActivateBackward& call, const Frame& frame);
void launch(const kernel::FusedActivateBackward& call, const Frame& frame);
void launch(const kernel::Pool& call, const Frame& frame);
void launch(const kernel::PoolBackward& call, const Frame& frame);
void launch(const kernel::Upsample& call, const Frame& frame);
void launch(const kernel::UpsampleBackward& call, const Frame& frame);
void launch(const kernel::SumPixels& call, const Frame& frame);
void launch(const kernel::Multiply& call, const Frame& frame);
void launch(const kernel::Overlay& call, const Frame& frame);
void launch(const kernel::Resize& call, const Frame& frame);
void launch(const kernel::LayerNorm& call, const Frame& frame);
void launch(const kernel::LayerNormBackward& call, const Frame& frame);
void launch(const kernel::Strided& call, const Frame& frame);
void launch(const kernel::YoloLoss& call, const Frame& frame);
void launch(const kernel::YoloDecode& call, const Frame& frame);
void launch(const kernel::AnchorFreeLoss& call, const Frame& frame);
void launch(const kernel::Accumulate& call, const Frame& frame);
void launch(const kernel::SgdStep& call, const Frame& frame);
void launch(const kernel::AdjustLossScale& call, const Frame& frame);
inline void launch(const kernel::Handover& /*call*/, const Frame& /*frame*/) {}

void launch_formula(const Kernel& kernel, const Frame& frame);
void launch(const kernel::HasFormula auto& call, const Frame& frame) { launch_formula(call, frame); }

/// `dweights` stands in for the call's own, so that they may lie in a workspace.
void launch_depthwise(const kernel::FusedConvolveBackward& call, float* dweights, const Frame& frame);
void launch_depthwise(const kernel::FusedConvolve& call, const Frame& frame);
void launch_dense(const kernel::FusedConvolveBackward& call, float* dweights, const Frame& frame);
void launch_dense(const kernel::FusedConvolve& call, const Frame& frame);

void launch(const kernel::FusedConvolve& call, const Frame& frame);
void launch(const kernel::FusedConvolveBackward& call, const Frame& frame);
/// By the same kernels, for one that has an own_workspace().
void launch_own(const kernel::Convolve& call, const Frame& frame);

/// The fallback, for any convolution of any size.
Bytes direct_workspace(const kernel::Convolve& call, int multiprocessors);
void launch_direct(const kernel::Convolve& call, const Frame& frame);

void launch(std::span<const Crossing> crossings, cudaStream_t stream);

/// The gradient becomes the sum of that many whole ones in fp32.
void add_weight_gradients(int shares, const float* partials, const View& gradient, const Frame& frame);

/// The compute capability that the current card's kernels were written for, which may be below its own. Throws if
/// this build has none for it.
int compiled_capability();

}  // namespace snugnet::cuda
