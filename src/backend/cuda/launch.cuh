#pragma once

// How kernels divide their work, and how they are started.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <initializer_list>

#include "backend/cuda/check.hpp"
#include "backend/cuda/kernels.hpp"
#include "cards/tiling.hpp"

namespace snugnet::cuda {

inline constexpr int warp_threads = 32;

struct Tiling {
  dim3 grid;
  dim3 block;
};

template <class... Parameters, class... Arguments>
void start(void (*kernel)(Parameters...), const Tiling& tiling, const Frame& frame, const Arguments&... arguments) {
  kernel<<<tiling.grid, tiling.block, 0, frame.stream>>>(arguments...);
  check(cudaGetLastError(), "starting a kernel");
}

/// From Hopper on, the blocks may be set up while the kernel before is still running, which shortens the gap
/// between the two. The kernel must call await_earlier_kernels() before it touches memory.
template <class... Parameters, class... Arguments>
void start_early(void (*kernel)(Parameters...), const Tiling& tiling, const Frame& frame,
                 const Arguments&... arguments) {
  constexpr int first_in_graphs = 12030;  // CUDA's version
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "starting a kernel");
  const bool possible = std::min(driver, CUDART_VERSION) >= first_in_graphs && compiled_capability() >= 90;
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t configuration = {tiling.grid, tiling.block, 0, frame.stream, &early, possible ? 1U : 0U};
  check(cudaLaunchKernelEx(&configuration, kernel, arguments...), "starting a kernel");
}

__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Calls `body` with a value of the C++ type that stands for `type`.
template <class Body>
void with_element(DataType type, const Body& body) {
  if (type == DataType::bf16) return body(__nv_bfloat16{});
  if (type == DataType::fp16) return body(__half{});
  body(float{});
}

// Flat work: a thread for each index.

inline Tiling tile_indices(int64_t count, int multiprocessors) {
  return {static_cast<unsigned>(std::min<int64_t>(divide_up(count, block_threads), 32 * multiprocessors)),
          block_threads};
}

template <class Body>
__device__ __forceinline__ void for_each_index(int64_t count, const Body& body) {
  const int64_t threads = int64_t{gridDim.x} * blockDim.x;
  for (int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count; index += threads) body(index);
}

// Work on tensors: each thread keeps one pack of channels, and strides over the pixels.

/// Neighbouring channels that move in one access.
template <class T, int count>
struct alignas(sizeof(T) * count) Pack {
  using Element = T;
  static constexpr int width = count;

  T values[count];

  __device__ __forceinline__ float operator[](int index) const { return values[index]; }

  __device__ __forceinline__ static Pack load(Pixels<T> from, int64_t pixel, int channel) {
    return *reinterpret_cast<const Pack*>(from[pixel] + channel);
  }

  /// Stores value(0), value(1) and so on.
  template <class Value>
  __device__ __forceinline__ static void store(Pixels<T> to, int64_t pixel, int channel, const Value& value) {
    Pack pack;
#pragma unroll
    for (int index = 0; index < count; ++index) pack.values[index] = value(index);
    *reinterpret_cast<Pack*>(to[pixel] + channel) = pack;
  }
};

template <class P>
using PixelsOf = Pixels<typename P::Element>;

/// Calls `body` with a Pack that suits all the views.
template <class Body>
void with_pack(std::initializer_list<View> views, const Body& body) {
  with_element(views.begin()->type, [&]<class T>(T) {
    if (pack_width(views) == 1) return body(Pack<T, 1>{});
    body(Pack<T, widest_access / sizeof(T)>{});
  });
}

struct Extent {
  int64_t pixels;
  int channels;

  Extent(const View& view) : pixels(view.pixels()), channels(static_cast<int>(view.shape.channels)) {}
};

inline Tiling tile_pixels(Extent extent, int width, int blocks, int pixels_per_thread = 1) {
  const auto [rows, columns, across, down] =
      pixel_grid(extent.pixels, extent.channels / width, blocks, pixels_per_thread);
  return {dim3(rows, columns), dim3(across, down)};
}

/// This thread's first channel. It may lie past the last.
template <class P>
__device__ __forceinline__ int own_channel() {
  return (blockIdx.y * blockDim.x + threadIdx.x) * P::width;
}

/// Calls use(pixel, load(pixel)) for this thread's pixels, with `depth` loads in flight before the first use.
template <class P, int depth, class Load, class Use>
__device__ __forceinline__ void stream_pixels(Extent extent, const Load& load, const Use& use) {
  if (own_channel<P>() >= extent.channels) return;
  const int64_t stride = int64_t{gridDim.x} * blockDim.y;
  int64_t pixel = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  for (; depth > 1 && pixel + (depth - 1) * stride < extent.pixels; pixel += depth * stride) {
    decltype(load(pixel)) loaded[depth];
#pragma unroll
    for (int ahead = 0; ahead < depth; ++ahead) loaded[ahead] = load(pixel + ahead * stride);
#pragma unroll
    for (int ahead = 0; ahead < depth; ++ahead) use(pixel + ahead * stride, loaded[ahead]);
  }
#pragma unroll 1
  for (; pixel < extent.pixels; pixel += stride) use(pixel, load(pixel));
}

template <class P, class Body>
__device__ __forceinline__ void for_each_pixel(Extent extent, const Body& body) {
  stream_pixels<P, 1>(
      extent, [](int64_t) { return 0; }, [&](int64_t pixel, int) { body(pixel); });
}

}  // namespace snugnet::cuda
