#pragma once

// How kernels come by what each channel needs.

#include "backend/cuda/launch.cuh"

namespace snugnet::cuda {

/// A kernel::Activated, without its tensor.
struct Prologue {
  FusedCurve curve;
  ChannelTerms terms;
  bool present;

  Prologue(const kernel::Activated& tensor, const Addresses& at)
      : curve(tensor.activation), terms(at.terms(tensor.terms)), present(!tensor.is_plain()) {}
};

/// Has the block compute value(channel) once for each of its channels, and hands each thread those of its pack.
template <class P, class Value, class Compute>
__device__ __forceinline__ void fetch_per_channel(Value (&own)[P::width], int channels, const Compute& value) {
  constexpr int pitch = most_packs_in_block + 1;  // neighbouring packs and channels both lie in different banks
  __shared__ alignas(16) std::byte memory[sizeof(Value) * pitch * P::width];
  auto* shared = reinterpret_cast<Value*>(memory);
  const int span = blockDim.x * P::width;
  for (int column = threadIdx.y * blockDim.x + threadIdx.x; column < span; column += blockDim.x * blockDim.y)
    shared[column % P::width * pitch + column / P::width] = value(min(blockIdx.y * span + column, channels - 1));
  __syncthreads();
#pragma unroll
  for (int index = 0; index < P::width; ++index) own[index] = shared[index * pitch + threadIdx.x];
}

/// A layer's terms have long left the caches. This can fetch them while the kernel before still runs.
template <class P>
__device__ __forceinline__ void prefetch_terms(const ChannelTerms& terms, int channels) {
  const int channel = own_channel<P>();
  if (blockIdx.x > 0 || threadIdx.y > 0 || channel >= channels) return;
  const auto fetch = [&](const auto*... vectors) {
    ((vectors != nullptr ? prefetch(vectors + channel) : void()), ...);
  };
  fetch(terms.bias, terms.scale, terms.mean, terms.variance);
}

}  // namespace snugnet::cuda
