#pragma once

// How kernels divide their work, and how they are started.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <bit>
#include <initializer_list>

#include "backend/cuda/check.hpp"
#include "backend/cuda/kernels.hpp"
#include "cards/tiling.hpp"

// Saves each thread a copy of a parameter whose address is taken. Cards before Volta have no such thing.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define SNUGNET_GRID_CONSTANT
#else
#define SNUGNET_GRID_CONSTANT __grid_constant__
#endif

namespace snugnet::cuda {

struct Tiling {
  dim3 grid;
  dim3 block;
  int shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
void start(void (*kernel)(Parameters...), const Tiling& tiling, const Frame& frame, const Arguments&... arguments) {
  kernel<<<tiling.grid, tiling.block, tiling.shared_bytes, frame.stream>>>(arguments...);
  check(cudaGetLastError(), "starting a kernel");
}

/// From Hopper on, the blocks may be set up while the kernel before is still running, which shortens the gap
/// between the two. The kernel must call await_earlier_kernels() before it touches memory, other than a convolution's
/// weights: no routine that convolves writes those.
template <class... Parameters, class... Arguments>
void start_early(void (*kernel)(Parameters...), const Tiling& tiling, const Frame& frame,
                 const Arguments&... arguments) {
  constexpr int first_in_graphs = 12030;  // CUDA's version
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "starting a kernel");
  const bool possible = std::min(driver, CUDART_VERSION) >= first_in_graphs && compiled_capability() >= 90;
  if (tiling.shared_bytes > 48 * kibibyte) {
    const auto most = static_cast<int>(frame.chip.shared_bytes_for(1));
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most), "starting a kernel");
  }
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t configuration = {tiling.grid,  tiling.block, static_cast<size_t>(tiling.shared_bytes),
                                            frame.stream, &early,       possible ? 1U : 0U};
  check(cudaLaunchKernelEx(&configuration, kernel, arguments...), "starting a kernel");
}

__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Starts fetching the memory round an address into the L2 cache. Unlike a load, it holds no register meanwhile.
__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Calls `body` with a value of the C++ type that stands for `type`.
template <class Body>
void with_element(DataType type, const Body& body) {
  if (type == DataType::bf16) return body(__nv_bfloat16{});
  if (type == DataType::fp16) return body(__half{});
  body(float{});
}

/// Calls `body` with `value` as a std::integral_constant.
template <int... values, class Body>
void with_constant(int value, const Body& body) {
  ensure(((value == values && (body(std::integral_constant<int, values>{}), true)) || ...),
         "a kernel is compiled for it");
}

/// Calls body(row, column) in loops that are unrolled, so that arrays which they index stay in registers.
template <int rows, int columns, class Body>
__device__ __forceinline__ void unrolled(const Body& body) {
#pragma unroll
  for (int row = 0; row < rows; ++row) {
#pragma unroll
    for (int column = 0; column < columns; ++column) body(row, column);
  }
}

/// Divides numbers below 2^31 by multiplying, after Granlund and Montgomery. A GPU has no instruction for it.
struct Divisor {
  int divisor, shift;
  uint32_t multiplier;

  explicit Divisor(int64_t by = 1)
      : divisor(static_cast<int>(by)),
        shift(std::bit_width(static_cast<uint32_t>(by - 1))),
        multiplier(static_cast<uint32_t>((((int64_t{1} << shift) - by) << 32) / by + 1)) {}

  /// The remainder and the quotient.
  __device__ __forceinline__ int2 divide(int number) const {
    const int quotient = (__umulhi(number, multiplier) + number) >> shift;
    return {number - quotient * divisor, quotient};
  }
};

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
  /// 16-bit floats are held and converted in pairs, which takes half the registers and instructions.
  static constexpr bool paired = sizeof(T) == 2 && !std::is_integral_v<T> && count % 2 == 0;

  std::conditional_t<paired, uint32_t, T> values[paired ? count / 2 : count];

  __device__ __forceinline__ float operator[](int index) const {
    if constexpr (!paired) {
      return values[index];
    } else if constexpr (std::is_same_v<T, __half>) {
      return __ushort_as_half(values[index / 2] >> index % 2 * 16);
    } else {
      return __uint_as_float(index % 2 == 0 ? values[index / 2] << 16 : values[index / 2] & 0xFFFF0000);
    }
  }

  __device__ __forceinline__ uint32_t word(int index) const { return std::bit_cast<uint32_t>(values[index]); }

  /// Of value(0), value(1) and so on.
  template <class Value>
  __device__ __forceinline__ static Pack of(const Value& value) {
    Pack pack;
#pragma unroll
    for (int index = 0; index < count; index += paired ? 2 : 1) {
      if constexpr (!paired) {
        pack.values[index] = value(index);
      } else if constexpr (std::is_same_v<T, __half>) {
        pack.values[index / 2] = word_of(__floats2half2_rn(value(index), value(index + 1)));
      } else {
        pack.values[index / 2] = word_of(__floats2bfloat162_rn(value(index), value(index + 1)));
      }
    }
    return pack;
  }

  __device__ __forceinline__ static Pack load(Pixels<T> from, int64_t pixel, int channel) {
    return *reinterpret_cast<const Pack*>(from[pixel] + channel);
  }

  template <class Value>
  __device__ __forceinline__ static void store(Pixels<T> to, int64_t pixel, int channel, const Value& value) {
    *reinterpret_cast<Pack*>(to[pixel] + channel) = of(value);
  }

 private:
  template <class Pair>
  __device__ __forceinline__ static uint32_t word_of(const Pair& pair) {
    uint32_t word;
    memcpy(&word, &pair, sizeof word);
    return word;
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

/// The same for one image, with a layer of blocks for each of some.
inline Tiling tile_images(const View& view, int width, int blocks) {
  const auto layers = static_cast<int>(std::min<int64_t>(view.images, blocks));
  Tiling tiling = tile_pixels(view.some_images(0, 1), width, blocks / layers, 2);
  tiling.grid.z = layers;
  return tiling;
}

/// This thread's first channel. It may lie past the last.
template <class P>
__device__ __forceinline__ int own_channel() {
  return (blockIdx.y * blockDim.x + threadIdx.x) * P::width;
}

/// A kernel that goes against the one before it starts on what that left in the L2 cache.
enum class Order : uint8_t { rising, falling };

/// Calls use(pixel, load(pixel)) for this thread's pixels, with `depth` loads in flight. Every thread calls prepare()
/// once, while the first of them are.
template <class P, int depth, Order order = Order::rising, class Load, class Prepare, class Use>
__device__ __forceinline__ void stream_pixels(Extent extent, const Load& load, const Prepare& prepare, const Use& use) {
  const int stride = gridDim.x * blockDim.y;
  const int first = blockIdx.x * blockDim.y + threadIdx.y;
  const int step = order == Order::rising ? stride : -stride;
  int64_t pixel = order == Order::rising ? first : extent.pixels - 1 - first;
  int left = own_channel<P>() < extent.channels ? (extent.pixels - first + stride - 1) / stride : 0;
  decltype(load(pixel)) loaded[depth] = {};
#pragma unroll
  for (int ahead = 0; ahead < depth; ++ahead) {
    if (ahead < left) loaded[ahead] = load(pixel + ahead * step);
  }
  prepare();
#pragma unroll 1
  while (left > 0) {
#pragma unroll
    for (int ahead = 0; ahead < depth; ++ahead, --left, pixel += step) {
      if (left <= 0) break;
      const auto own = loaded[ahead];
      if (depth < left) loaded[ahead] = load(pixel + depth * step);
      use(pixel, own);
    }
  }
}

template <class P, class Body>
__device__ __forceinline__ void for_each_pixel(Extent extent, const Body& body) {
  if (own_channel<P>() >= extent.channels) return;
  const int64_t stride = int64_t{gridDim.x} * blockDim.y;
  for (int64_t pixel = int64_t{blockIdx.x} * blockDim.y + threadIdx.y; pixel < extent.pixels; pixel += stride)
    body(pixel);
}

/// Where a channel's pair of kernel::PartialSums lies. Four channels fill a sector of memory, and all their shares
/// follow each other.
__device__ __forceinline__ int64_t sums_index(int channel, int share, int shares) {
  constexpr int group = kernel::PartialSums::channel_multiple;
  return (int64_t{channel / group} * shares + share) * group + channel % group;
}

}  // namespace snugnet::cuda
