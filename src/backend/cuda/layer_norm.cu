// Layer norm over a pixel's channels. A few threads of a warp hold the pixel in their registers, so each direction is
// one pass over memory.

#include "backend/cuda/launch.cuh"

namespace snugnet::cuda {
namespace {

constexpr int width = 8;
constexpr int most_channels = warp_threads * packs_of_pixel * width;
static_assert(LayerNorm::takes(most_channels) && !LayerNorm::takes(most_channels + width));

/// A block's x dimension shares a pixel.
template <class T>
struct Pixel {
  using P = Pack<T, width>;
  P packs[packs_of_pixel];

  __device__ __forceinline__ static int channel_of(int pack) { return (pack * blockDim.x + threadIdx.x) * width; }

  /// Calls body(pack) for those that this thread has.
  template <class Body>
  __device__ __forceinline__ static void for_each_pack(int channels, const Body& body) {
#pragma unroll
    for (int pack = 0; pack < packs_of_pixel; ++pack) {
      if (channel_of(pack) < channels) body(pack);
    }
  }

  /// Of value(pack, index) over the pixel.
  template <class Value>
  __device__ __forceinline__ static float mean(int channels, const Value& value) {
    float sum = 0;
    for_each_pack(channels, [&](int pack) {
#pragma unroll
      for (int index = 0; index < width; ++index) sum += value(pack, index);
    });
    for (int distance = 1; distance < blockDim.x; distance *= 2) sum += __shfl_xor_sync(~0U, sum, distance);
    return sum / channels;
  }

  __device__ __forceinline__ Pixel(Pixels<T> from, int64_t pixel, int channels) : packs() {
    for_each_pack(channels, [&](int pack) { packs[pack] = P::load(from, pixel, channel_of(pack)); });
  }

  /// What brings it to mean 0 and variance 1.
  struct Standardiser {
    float centre, gain;

    __device__ __forceinline__ float operator()(float x) const { return (x - centre) * gain; }
  };

  __device__ __forceinline__ Standardiser standardiser(int channels, float epsilon) const {
    const float centre = mean(channels, [&](int pack, int index) { return packs[pack][index]; });
    const float variance = mean(channels, [&](int pack, int index) { return square(packs[pack][index] - centre); });
    return {centre, rsqrtf(variance + epsilon)};
  }
};

/// Calls body(pixel, is_real). Whole warps go round together, so a thread may be given the last pixel again.
template <class Body>
__device__ __forceinline__ void for_each_row(Extent extent, const Body& body) {
  for (int64_t first = int64_t{blockIdx.x} * blockDim.y; first < extent.pixels; first += gridDim.x * blockDim.y)
    body(min(first + threadIdx.y, extent.pixels - 1), first + threadIdx.y < extent.pixels);
}

using Vector = Pack<float, width>[most_channels / width];

__device__ __forceinline__ void stage(const float* from, int channels, Vector& to) {
  for (int channel = threadIdx.y * blockDim.x + threadIdx.x; channel < channels; channel += block_threads)
    to[channel / width].values[channel % width] = from[channel];
  __syncthreads();
}

template <class T>
__global__ void __launch_bounds__(block_threads, forward_residents)
    normalise(Extent extent, float epsilon, Pixels<T> x, const float* scale, const float* bias, Pixels<T> y) {
  using Row = Pixel<T>;
  __shared__ Vector scales, biases;
  await_earlier_kernels();
  stage(scale, extent.channels, scales);
  stage(bias, extent.channels, biases);
  for_each_row(extent, [&](int64_t pixel, bool is_real) {
    const Row row(x, pixel, extent.channels);
    const auto standard = row.standardiser(extent.channels, epsilon);
    Row::for_each_pack(is_real ? extent.channels : 0, [&](int pack) {
      const int channel = Row::channel_of(pack);
      const auto gains = scales[channel / width], offsets = biases[channel / width];
      Row::P::store(y, pixel, channel,
                    [&](int index) { return standard(row.packs[pack][index]) * gains[index] + offsets[index]; });
    });
  });
}

/// Adds up each channel over the block's pixels, in a fixed order.
__device__ __forceinline__ void store_share(const float (&own)[packs_of_pixel][width], int channels, float* shares) {
  __shared__ float shared[block_threads][width + 1];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
  for (int pack = 0; pack < packs_of_pixel; ++pack) {
#pragma unroll
    for (int index = 0; index < width; ++index) shared[thread][index] = own[pack][index];
    __syncthreads();
    const int channel = pack * blockDim.x * width + thread;
    if (thread < blockDim.x * width && channel < channels) {
      float total = 0;
      for (int row = 0; row < blockDim.y; ++row) total += shared[row * blockDim.x + thread / width][thread % width];
      shares[blockIdx.x * channels + channel] = total;
    }
    __syncthreads();
  }
}

template <class T>
__global__ void __launch_bounds__(block_threads, sizeof(T) == 2 ? backward_residents : 1)
    normalise_backward(Extent extent, float epsilon, Pixels<T> x, const float* scale, Pixels<T> dy, Pixels<T> dx,
                       float* dscale, float* dbias) {
  using Row = Pixel<T>;
  __shared__ Vector scales;
  await_earlier_kernels();
  const int channels = extent.channels;
  stage(scale, channels, scales);
  float dscales[packs_of_pixel][width] = {}, dbiases[packs_of_pixel][width] = {};
  for_each_row(extent, [&](int64_t pixel, bool is_real) {
    const Row row(x, pixel, channels), gradient(dy, pixel, channels);
    const auto standard = row.standardiser(channels, epsilon);
    const auto scaled = [&](int pack, int index) {
      return gradient.packs[pack][index] * scales[Row::channel_of(pack) / width][index];
    };
    const Line through_statistics = {
        Row::mean(channels,
                  [&](int pack, int index) { return scaled(pack, index) * standard(row.packs[pack][index]); }),
        Row::mean(channels, scaled)};
    Row::for_each_pack(is_real ? channels : 0, [&](int pack) {
      Row::P::store(dx, pixel, Row::channel_of(pack), [&](int index) {
        const float value = standard(row.packs[pack][index]);
        dscales[pack][index] += gradient.packs[pack][index] * value;
        dbiases[pack][index] += gradient.packs[pack][index];
        return standard.gain * (scaled(pack, index) - through_statistics(value));
      });
    });
  });
  store_share(dscales, channels, dscale);
  store_share(dbiases, channels, dbias);
}

dim3 block_for(const View& x) {
  const int across = threads_for_pixel(x.shape.channels);
  return dim3(across, block_threads / across);
}

}  // namespace

void launch(const kernel::LayerNorm& call, const Frame& frame) {
  const Addresses& at = frame.at;
  const dim3 block = block_for(call.x);
  const auto blocks =
      std::min<int64_t>(divide_up(call.x.pixels(), block.y), forward_residents * frame.chip.multiprocessors);
  with_element(call.x.type, [&]<class T>(T) {
    start_early(normalise<T>, {dim3(blocks), block}, frame, call.x, call.epsilon, at.pixels<T>(call.x),
                at.of<const float>(call.scale), at.of<const float>(call.bias), at.pixels<T>(call.y));
  });
}

void launch(const kernel::LayerNormBackward& call, const Frame& frame) {
  const Addresses& at = frame.at;
  with_element(call.x.type, [&]<class T>(T) {
    start_early(normalise_backward<T>, {dim3(call.shares()), block_for(call.x)}, frame, call.x, call.epsilon,
                at.pixels<T>(call.x), at.of<const float>(call.scale), at.pixels<T>(call.dy), at.pixels<T>(call.dx),
                at.of<float>(call.dscale), at.of<float>(call.dbias));
  });
}

}  // namespace snugnet::cuda
