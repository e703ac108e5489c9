// Batch norm, bias and activation, forward and backward. These kernels move most of a step's bytes.

#include <cub/warp/warp_reduce.cuh>

#include "backend/cuda/launch.cuh"

namespace snugnet::cuda {
namespace {

// Pixels in flight for each thread of the kernels that read several tensors, where more would spill registers.
constexpr int shallow_depth = 2;

/// Two sums over pixels for one channel.
struct alignas(8) Sums {
  float plain;
  float weighted;

  __device__ Sums operator+(const Sums& more) const { return {plain + more.plain, weighted + more.weighted}; }
};

/// Each block's sums, as [channel][row of the grid].
struct Partials {
  Sums* sums;
  int rows;

  /// Adds up the block's threads in a fixed order.
  template <class P>
  __device__ __forceinline__ void store(const Sums (&own)[P::width], int channels) const {
    __shared__ Sums shared[block_threads * P::width];
    const int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
    for (int index = 0; index < P::width; ++index) shared[thread * P::width + index] = own[index];
    __syncthreads();
    const int span = blockDim.x * P::width;
    for (int column = thread; column < span && blockIdx.y * span + column < channels;
         column += blockDim.x * blockDim.y) {
      Sums total = {};
      for (int row = 0; row < blockDim.y; ++row) total = total + shared[row * span + column];
      sums[int64_t{blockIdx.y * span + column} * rows + blockIdx.x] = total;
    }
  }

  /// A warp for each channel adds up the blocks, and its first thread calls finish(channel, total).
  template <class Finish>
  __device__ __forceinline__ void total(int channels, const Finish& finish) const {
    using Reduce = cub::WarpReduce<Sums>;
    __shared__ typename Reduce::TempStorage storage[block_threads / warp_threads];
    const int channel = blockIdx.x * blockDim.y + threadIdx.y;
    if (channel >= channels) return;
    Sums own = {};
#pragma unroll 8
    for (int row = threadIdx.x; row < rows; row += warp_threads) own = own + sums[int64_t{channel} * rows + row];
    const Sums all = Reduce(storage[threadIdx.y]).Sum(own);
    if (threadIdx.x == 0) finish(channel, all);
  }
};

Tiling tile_channels(int channels) {
  constexpr int warps = block_threads / warp_threads;
  return {static_cast<unsigned>(divide_up(channels, warps)), dim3(warp_threads, warps)};
}

/// Has the block compute value(channel) once for each of its channels, and hands each thread those of its pack.
template <class P, class Value, class Compute>
__device__ __forceinline__ void fetch_per_channel(Value (&own)[P::width], int channels, const Compute& value) {
  __shared__ alignas(Value) std::byte memory[sizeof(Value) * most_packs_in_block * P::width];
  auto* shared = reinterpret_cast<Value*>(memory);
  const int span = blockDim.x * P::width;
  for (int column = threadIdx.y * blockDim.x + threadIdx.x; column < span; column += blockDim.x * blockDim.y) {
    shared[column] = value(min(blockIdx.y * span + column, channels - 1));
  }
  __syncthreads();
#pragma unroll
  for (int index = 0; index < P::width; ++index) own[index] = shared[threadIdx.x * P::width + index];
}

template <class P>
__global__ void __launch_bounds__(block_threads, forward_residents)
    sum_moments(Extent extent, PixelsOf<P> x, Partials partials) {
  await_earlier_kernels();
  const int channel = own_channel<P>();
  const P origin = P::load(x, 0, channel < extent.channels ? channel : 0);
  Sums sums[P::width] = {};
  stream_pixels<P, depth>(
      extent, [&](int64_t pixel) { return P::load(x, pixel, channel); },
      [&](int64_t, const P& values) {
#pragma unroll
        for (int index = 0; index < P::width; ++index) {
          const float shifted = values[index] - origin[index];
          sums[index] = sums[index] + Sums{shifted, square(shifted)};
        }
      });
  partials.store<P>(sums, extent.channels);
}

template <class T>
__global__ void finish_statistics(int channels, int64_t pixels, const T* first_pixel, Partials partials,
                                  Statistics statistics) {
  await_earlier_kernels();
  partials.total(channels, [&](int channel, Sums sums) {
    statistics.finish(channel, first_pixel[channel], sums.plain, sums.weighted, pixels);
  });
}

template <class P, class Curve>
__global__ void __launch_bounds__(block_threads, forward_residents)
    activate_pixels(Curve curve, Extent extent, ChannelTerms terms, PixelsOf<P> x, PixelsOf<P> residual,
                    PixelsOf<P> y) {
  await_earlier_kernels();
  struct Loaded {
    P x, residual;
  };
  const int channel = own_channel<P>();
  Line lines[P::width];
  fetch_per_channel<P>(lines, extent.channels, [&](int at) { return terms.line(at); });
  stream_pixels<P, shallow_depth>(
      extent,
      [&](int64_t pixel) {
        return Loaded{P::load(x, pixel, channel), residual ? P::load(residual, pixel, channel) : P{}};
      },
      [&](int64_t pixel, const Loaded& in) {
        P::store(y, pixel, channel,
                 [&](int index) { return curve.value_at(lines[index](in.x[index])) + in.residual[index]; });
      });
}

template <class P>
struct BackwardOperands {
  struct Loaded {
    P x, dy, more_dy;

    /// The gradient before the activation.
    template <class Curve>
    __device__ __forceinline__ float gradient(Curve curve, int index, const Line& forward) const {
      return (dy[index] + more_dy[index]) * curve.slope_at(forward(x[index]));
    }
  };

  ChannelTerms terms;
  PixelsOf<P> x, dy, more_dy;

  __device__ __forceinline__ Loaded operator()(int64_t pixel) const {
    const int channel = own_channel<P>();
    return {P::load(x, pixel, channel), P::load(dy, pixel, channel), more_dy ? P::load(more_dy, pixel, channel) : P{}};
  }
};

template <class P, class Curve>
__global__ void __launch_bounds__(block_threads, backward_residents)
    sum_gradients(Curve curve, Extent extent, BackwardOperands<P> in, Partials partials) {
  await_earlier_kernels();
  struct Channel {
    Line forward;
    float centre;
  } channels[P::width];
  fetch_per_channel<P>(channels, extent.channels, [&](int at) {
    return Channel{in.terms.line(at), in.terms.centre(at)};
  });
  Sums sums[P::width] = {};
  stream_pixels<P, shallow_depth>(extent, in, [&](int64_t, const auto& loaded) {
#pragma unroll
    for (int index = 0; index < P::width; ++index) {
      const float gradient = loaded.gradient(curve, index, channels[index].forward);
      sums[index] = sums[index] + Sums{gradient, gradient * (loaded.x[index] - channels[index].centre)};
    }
  });
  partials.store<P>(sums, extent.channels);
}

__global__ void finish_gradients(int channels, int64_t pixels, ChannelTerms terms, Partials partials,
                                 ChannelGradients totals, Line* through_statistics) {
  await_earlier_kernels();
  partials.total(channels, [&](int channel, Sums sums) {
    const Line line = totals.finish(channel, terms, sums.plain, sums.weighted, pixels);
    if (through_statistics != nullptr) through_statistics[channel] = line;
  });
}

template <class P, class Curve>
__global__ void __launch_bounds__(block_threads, backward_residents)
    write_gradients(Curve curve, Extent extent, BackwardOperands<P> in, const Line* through_statistics) {
  await_earlier_kernels();
  struct Channel {
    Line forward, backward;
  } channels[P::width];
  fetch_per_channel<P>(channels, extent.channels, [&](int at) {
    return Channel{in.terms.line(at), through_statistics != nullptr ? through_statistics[at] : Line{0, 0}};
  });
  stream_pixels<P, shallow_depth>(extent, in, [&](int64_t pixel, const auto& loaded) {
    P::store(in.x, pixel, own_channel<P>(), [&](int index) {
      const auto& [forward, backward] = channels[index];
      return forward.gain * loaded.gradient(curve, index, forward) + backward(loaded.x[index]);
    });
  });
}

Partials partials_of(const kernel::PartialSums& sums, const Frame& frame) {
  return {frame.at.of<Sums>(sums.memory), sums.shares};
}

/// A row of blocks for each share.
Tiling tile_shares(const View& x, int width, const kernel::PartialSums& sums) {
  Tiling tiling = tile_pixels(x, width, 1);
  tiling.grid.x = sums.shares;
  return tiling;
}

/// Calls body(operands, curve).
template <class Body>
void with_gradient(const kernel::ActivationGradient& call, const Frame& frame, const Body& body) {
  with_pack({call.x, call.dy, call.more_dy}, [&]<class P>(P) {
    using T = typename P::Element;
    const BackwardOperands<P> in = {frame.at.terms(call.terms), frame.at.pixels<T>(call.x), frame.at.pixels<T>(call.dy),
                                    frame.at.pixels<T>(call.more_dy)};
    with_activation(call.activation, [&](auto curve) { body(in, curve); });
  });
}

}  // namespace

void launch(const kernel::BatchNormReduce& call, const Frame& frame) {
  with_pack({call.x}, [&]<class P>(P) {
    start_early(sum_moments<P>, tile_shares(call.x, P::width, call.sums), frame, call.x,
                frame.at.pixels<typename P::Element>(call.x), partials_of(call.sums, frame));
  });
}

void launch(const kernel::BatchNormFinish& call, const Frame& frame) {
  const auto channels = static_cast<int>(call.mean.elements());
  with_element(call.origin.type, [&]<class T>(T) {
    start_early(finish_statistics<T>, tile_channels(channels), frame, channels, call.sums.pixels,
                frame.at.of<T>(call.origin), partials_of(call.sums, frame), frame.at.statistics(call));
  });
}

void launch(const kernel::Activate& call, const Frame& frame) {
  with_pack({call.x, call.residual, call.y}, [&]<class P>(P) {
    using T = typename P::Element;
    const Tiling tiling = tile_pixels(call.x, P::width, forward_residents * frame.multiprocessors, depth);
    with_activation(call.activation, [&]<class Curve>(Curve curve) {
      start_early(activate_pixels<P, Curve>, tiling, frame, curve, call.x, frame.at.terms(call.terms),
                  frame.at.pixels<T>(call.x), frame.at.pixels<T>(call.residual), frame.at.pixels<T>(call.y));
    });
  });
}

void launch(const kernel::GradientReduce& call, const Frame& frame) {
  with_gradient(call, frame, [&]<class P, class Curve>(const BackwardOperands<P>& in, Curve curve) {
    start_early(sum_gradients<P, Curve>, tile_shares(call.x, P::width, call.sums), frame, curve, call.x, in,
                partials_of(call.sums, frame));
  });
}

void launch(const kernel::GradientFinish& call, const Frame& frame) {
  const auto channels = static_cast<int>(call.channels);
  const ChannelGradients totals = {frame.at.of<float>(call.dbias), frame.at.of<float>(call.dscale)};
  start_early(finish_gradients, tile_channels(channels), frame, channels, call.sums.pixels, frame.at.terms(call.terms),
              partials_of(call.sums, frame), totals, frame.at.of<Line>(call.through_statistics));
}

void launch(const kernel::ActivateBackward& call, const Frame& frame) {
  with_gradient(call, frame, [&]<class P, class Curve>(const BackwardOperands<P>& in, Curve curve) {
    const Tiling tiling = tile_pixels(call.x, P::width, backward_residents * frame.multiprocessors, depth);
    start_early(write_gradients<P, Curve>, tiling, frame, curve, call.x, in,
                frame.at.of<Line>(call.through_statistics));
  });
}

}  // namespace snugnet::cuda
