#pragma once

// The headers of this folder compile for the host and for the device, so that both backends share one formula.
// They are always inlined: the CPU backend's loops vectorise only if nothing in them is a call.
#ifdef __CUDACC__
#define SNUGNET_PORTABLE __host__ __device__ __forceinline__
#else
#define SNUGNET_PORTABLE inline __attribute__((always_inline))
#endif

// Before Volta, a loop that indexes a kernel's parameter makes each thread copy all of it to local memory.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define SNUGNET_UNROLL_OVER_PARAMETER _Pragma("unroll")
#else
#define SNUGNET_UNROLL_OVER_PARAMETER
#endif

namespace snugnet {

// Unlike fminf and fmaxf, these vectorise. A NaN in `a` stays a NaN.
SNUGNET_PORTABLE float lesser(float a, float b) { return b < a ? b : a; }
SNUGNET_PORTABLE float greater(float a, float b) { return b > a ? b : a; }
SNUGNET_PORTABLE float clamped(float value, float low, float high) { return lesser(greater(value, low), high); }
SNUGNET_PORTABLE float square(float value) { return value * value; }

}  // namespace snugnet
