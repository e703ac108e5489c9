#pragma once

#include "kernels/addresses.hpp"
#include "runtime/crossing.hpp"

// The CPU's own kernels. They see only fp32: widening.hpp stands between them and 16-bit tensors.
namespace snugnet::cpu {

/// The memory of one call.
struct Frame {
  const Addresses& at;
  std::byte* workspace;

  Pixels<float> pixels(const View& view) const { return at.pixels<float>(view); }
};

/// Sums are taken over this many shares of the pixels, whatever the number of threads, so that they repeat.
inline constexpr int shares = 32;

template <class Kind>
Bytes workspace_bytes(const Kind&) {
  return 0;
}
Bytes workspace_bytes(const kernel::GradientReduce& call);
Bytes workspace_bytes(const kernel::Activate& call);
Bytes workspace_bytes(const kernel::ActivateBackward& call);
inline Bytes workspace_bytes(const kernel::AnchorFreeLoss& call) { return call.workspace_bytes(); }

void run(const kernel::LoadImages& call, const Frame& frame);
void run(const kernel::Clear& call, const Frame& frame);
void run(const kernel::Copy& call, const Frame& frame);
void run(const kernel::Sum& call, const Frame& frame);
void run(const kernel::Drop& call, const Frame& frame);
void run(const kernel::BatchNormReduce& call, const Frame& frame);
void run(const kernel::FoldSums& call, const Frame& frame);
void run(const kernel::BatchNormFinish& call, const Frame& frame);
void run(const kernel::GradientReduce& call, const Frame& frame);
void run(const kernel::GradientFinish& call, const Frame& frame);
void run(const kernel::Activate& call, const Frame& frame);
void run(const kernel::ActivateBackward& call, const Frame& frame);
void run(const kernel::Pool& call, const Frame& frame);
void run(const kernel::PoolBackward& call, const Frame& frame);
void run(const kernel::Upsample& call, const Frame& frame);
void run(const kernel::UpsampleBackward& call, const Frame& frame);
void run(const kernel::SumPixels& call, const Frame& frame);
void run(const kernel::Multiply& call, const Frame& frame);
void run(const kernel::Overlay& call, const Frame& frame);
void run(const kernel::Resize& call, const Frame& frame);
void run(const kernel::LayerNorm& call, const Frame& frame);
void run(const kernel::LayerNormBackward& call, const Frame& frame);
void run(const kernel::Strided& call, const Frame& frame);
void run(const kernel::YoloLoss& call, const Frame& frame);
void run(const kernel::YoloDecode& call, const Frame& frame);
void run(const kernel::AnchorFreeLoss& call, const Frame& frame);
void run(const kernel::Accumulate& call, const Frame& frame);
void run(const kernel::SgdStep& call, const Frame& frame);
void run(const kernel::AdjustLossScale& call, const Frame& frame);
inline void run(const kernel::Handover& /*call*/, const Frame& /*frame*/) {}

void run_formula(const Kernel& kernel, const Frame& frame);
void run(const kernel::HasFormula auto& call, const Frame& frame) { run_formula(call, frame); }

void run(const Crossing& crossing);

struct Share {
  int index;
  int64_t begin;
  int64_t end;
};

/// Calls body(Share) for each share of 0 to count - 1, on all threads.
template <class Body>
void for_each_share(int64_t count, const Body& body, int parts = shares) {
#pragma omp parallel for schedule(static)
  for (int index = 0; index < parts; ++index) body(Share{index, count * index / parts, count * (index + 1) / parts});
}

}  // namespace snugnet::cpu
