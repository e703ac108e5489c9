// Batch norm, bias and activation, forward and backward. These kernels move most of a step's bytes.

#include "backend/cuda/per_channel.cuh"

namespace snugnet::cuda {
namespace {

// Pixels in flight for each thread of the kernels that read several tensors, where more would spill registers.
constexpr int shallow_depth = 3;
constexpr int summing_depth = 2;

/// Two sums over pixels for one channel.
struct alignas(8) Sums {
  float plain;
  float weighted;

  __device__ Sums operator+(const Sums& more) const { return {plain + more.plain, weighted + more.weighted}; }
};

constexpr int channels_to_finish = kernel::PartialSums::channel_multiple;  // for each block

/// Each row of the grid's sums.
struct Partials {
  Sums* sums;
  int rows;

  /// Adds up the block's threads in a fixed order.
  template <class P>
  __device__ __forceinline__ void store(const Sums (&own)[P::width], int channels) const {
    __shared__ Sums shared[P::width][block_threads + 2];  // the padding puts a pack's channels into different banks
    const int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
    for (int index = 0; index < P::width; ++index) shared[index][thread] = own[index];
    __syncthreads();
    const int span = blockDim.x * P::width;
    for (int column = thread; column < span && blockIdx.y * span + column < channels;
         column += blockDim.x * blockDim.y) {
      Sums total = {};
#pragma unroll 4
      for (int row = 0; row < blockDim.y; ++row)
        total = total + shared[column % P::width][row * blockDim.x + column / P::width];
      sums[sums_index(blockIdx.y * span + column, blockIdx.x, rows)] = total;
    }
  }

  /// Adds up the rows, and has a thread for each of the block's channels call finish(channel, total).
  template <class Finish>
  __device__ __forceinline__ void total(int channels, const Finish& finish) const {
    __shared__ Sums of_warps[block_threads / warp_threads][channels_to_finish];
    const int channel = blockIdx.x * channels_to_finish + threadIdx.x % channels_to_finish;
    constexpr int step = block_threads / channels_to_finish;
    constexpr int at_once = 9;  // which covers the rows on the largest cards
    Sums own = {};
    for (int first = threadIdx.x / channels_to_finish; first < rows && channel < channels; first += at_once * step) {
      Sums loaded[at_once];
#pragma unroll
      for (int ahead = 0; ahead < at_once; ++ahead) {
        const int row = first + ahead * step;
        loaded[ahead] = row < rows ? sums[sums_index(channel, row, rows)] : Sums{};
      }
#pragma unroll
      for (const Sums& more : loaded) own = own + more;
    }
#pragma unroll
    for (int distance = channels_to_finish; distance < warp_threads; distance *= 2)
      own = own + Sums{__shfl_xor_sync(~0U, own.plain, distance), __shfl_xor_sync(~0U, own.weighted, distance)};
    if (threadIdx.x % warp_threads < channels_to_finish)
      of_warps[threadIdx.x / warp_threads][threadIdx.x % warp_threads] = own;
    __syncthreads();
    if (threadIdx.x >= channels_to_finish || channel >= channels) return;
#pragma unroll
    for (int warp = 1; warp < block_threads / warp_threads; ++warp) own = own + of_warps[warp][threadIdx.x];
    finish(channel, own);
  }
};

Tiling tile_channels(int channels) {
  return {static_cast<unsigned>(divide_up(channels, channels_to_finish)), block_threads};
}

/// Starts fetching the block's channels of vectors that have long left the caches.
template <class... Floats>
__device__ __forceinline__ void prefetch_channels(const Floats*... vectors) {
  if (threadIdx.x == 0) ((vectors != nullptr ? prefetch(vectors + blockIdx.x * channels_to_finish) : void()), ...);
}

template <class P>
__global__ void __launch_bounds__(block_threads, forward_residents)
    sum_moments(Extent extent, PixelsOf<P> x, PixelsOf<P> centre, Partials partials) {
  await_earlier_kernels();
  const int channel = own_channel<P>();
  const P origin = centre ? P::load(centre, 0, channel < extent.channels ? channel : 0) : P{};
  Sums sums[P::width] = {};
  stream_pixels<P, shallow_depth, Order::falling>(
      extent, [&](int64_t pixel) { return P::load(x, pixel, channel); }, [] {},
      [&](int64_t, const P& values) {
#pragma unroll
        for (int index = 0; index < P::width; ++index) {
          const float shifted = values[index] - origin[index];
          sums[index] = sums[index] + Sums{shifted, square(shifted)};
        }
      });
  partials.store<P>(sums, extent.channels);
}

__global__ void fold_sums(int channels, Partials tile, Partials whole, int share) {
  await_earlier_kernels();
  tile.total(channels, [&](int channel, Sums sums) { whole.sums[sums_index(channel, share, whole.rows)] = sums; });
}

template <class T>
__global__ void finish_statistics(int channels, int64_t pixels, const T* first_pixel, Partials partials,
                                  Statistics statistics) {
  prefetch_channels(statistics.running_mean, statistics.running_variance);
  await_earlier_kernels();
  const int own = min(blockIdx.x * channels_to_finish + threadIdx.x, channels - 1);
  const float origin =
      first_pixel != nullptr && threadIdx.x < channels_to_finish ? static_cast<float>(first_pixel[own]) : 0;
  partials.total(
      channels, [&](int channel, Sums sums) { statistics.finish(channel, origin, sums.plain, sums.weighted, pixels); });
}

template <class P, class Curve>
__global__ void __launch_bounds__(block_threads, forward_residents)
    activate_pixels(Curve curve, Extent extent, ChannelTerms terms, PixelsOf<P> x, PixelsOf<P> residual,
                    bool adds_first, PixelsOf<P> y) {
  prefetch_terms<P>(terms, extent.channels);
  await_earlier_kernels();
  struct Loaded {
    P x, residual;
  };
  const int channel = own_channel<P>();
  Line lines[P::width];
  stream_pixels<P, shallow_depth, Order::falling>(
      extent,
      [&](int64_t pixel) {
        return Loaded{P::load(x, pixel, channel), residual ? P::load(residual, pixel, channel) : P{}};
      },
      [&] { fetch_per_channel<P>(lines, extent.channels, [&](int at) { return terms.line(at); }); },
      [&](int64_t pixel, const Loaded& in) {
        if (adds_first) {
          return P::store(y, pixel, channel,
                          [&](int index) { return curve.value_at(lines[index](in.x[index]) + in.residual[index]); });
        }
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

/// Under `writes` it replaces x with its gradient too, and weighs by `addend` if that is present. `centres` are the
/// terms of whichever it weighs by.
template <class P, class Curve, bool writes>
__global__ void __launch_bounds__(block_threads, backward_residents)
    sum_gradients(Curve curve, Extent extent, BackwardOperands<P> in, PixelsOf<P> addend, ChannelTerms centres,
                  Partials partials) {
  prefetch_terms<P>(in.terms, extent.channels);
  await_earlier_kernels();
  // 16-bit values are too coarse to gain from centring each term, and a pack of them leaves no registers for it.
  constexpr bool centres_last = P::paired;
  struct Channel {
    Line forward;
    float centre;
  } channels[P::width];
  const auto prepare = [&] {
    fetch_per_channel<P>(channels, extent.channels, [&](int at) {
      return Channel{in.terms.line(at), centres_last ? 0 : centres.centre(at)};
    });
  };
  struct Loaded {
    typename BackwardOperands<P>::Loaded own;
    P addend;
  };
  const bool has_addend = writes && addend;
  const auto load = [&](int64_t pixel) {
    return Loaded{in(pixel), has_addend ? P::load(addend, pixel, own_channel<P>()) : P{}};
  };
  Sums sums[P::width] = {};
  stream_pixels<P, summing_depth, Order::falling>(extent, load, prepare, [&](int64_t pixel, const Loaded& loaded) {
    const P weights = has_addend ? loaded.addend : loaded.own.x;
    float gradients[P::width];
#pragma unroll
    for (int index = 0; index < P::width; ++index) {
      gradients[index] = loaded.own.gradient(curve, index, channels[index].forward);
      const float weight = weights[index] - (centres_last ? 0 : channels[index].centre);
      sums[index] = sums[index] + Sums{gradients[index], gradients[index] * weight};
    }
    if constexpr (writes)
      P::store(in.x, pixel, own_channel<P>(),
               [&](int index) { return channels[index].forward.gain * gradients[index]; });
  });
  if (centres_last && own_channel<P>() < extent.channels) {
#pragma unroll
    for (int index = 0; index < P::width; ++index)
      sums[index].weighted -= centres.centre(own_channel<P>() + index) * sums[index].plain;
  }
  partials.store<P>(sums, extent.channels);
}

__global__ void finish_gradients(int channels, int64_t pixels, ChannelTerms terms, Partials partials,
                                 ChannelGradients totals, Line* through_statistics) {
  prefetch_channels(totals.bias, totals.scale);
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
  const auto prepare = [&] {
    fetch_per_channel<P>(channels, extent.channels, [&](int at) {
      return Channel{in.terms.line(at), through_statistics != nullptr ? through_statistics[at] : Line{0, 0}};
    });
  };
  stream_pixels<P, shallow_depth>(extent, in, prepare, [&](int64_t pixel, const auto& loaded) {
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
void with_gradient(const kernel::ActivationGradient& call, const Frame& frame, const Body& body,
                   const View& addend = {}) {
  with_pack({call.x, call.dy, call.more_dy, addend}, [&]<class P>(P) {
    using T = typename P::Element;
    const BackwardOperands<P> in = {frame.at.terms(call.terms), frame.at.pixels<T>(call.x), frame.at.pixels<T>(call.dy),
                                    frame.at.pixels<T>(call.more_dy)};
    with_activation(call.activation, [&](auto curve) { body(in, curve); });
  });
}

}  // namespace

void launch(const kernel::BatchNormReduce& call, const Frame& frame) {
  with_pack({call.x, call.origin}, [&]<class P>(P) {
    using T = typename P::Element;
    start_early(sum_moments<P>, tile_shares(call.x, P::width, call.sums), frame, call.x, frame.at.pixels<T>(call.x),
                frame.at.pixels<T>(call.origin), partials_of(call.sums, frame));
  });
}

void launch(const kernel::FoldSums& call, const Frame& frame) {
  const auto channels = static_cast<int>(call.channels);
  start_early(fold_sums, tile_channels(channels), frame, channels, partials_of(call.tile, frame),
              partials_of(call.whole, frame), call.share);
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
    const Tiling tiling = tile_pixels(call.x, P::width, forward_residents * frame.chip.multiprocessors, depth);
    with_activation(call.activation, [&]<class Curve>(Curve curve) {
      start_early(activate_pixels<P, Curve>, tiling, frame, curve, call.x, frame.at.terms(call.terms),
                  frame.at.pixels<T>(call.x), frame.at.pixels<T>(call.residual), call.adds_first,
                  frame.at.pixels<T>(call.y));
    });
  });
}

void launch(const kernel::GradientReduce& call, const Frame& frame) {
  with_gradient(call, frame, [&]<class P, class Curve>(const BackwardOperands<P>& in, Curve curve) {
    start_early(sum_gradients<P, Curve, false>, tile_shares(call.x, P::width, call.sums), frame, curve, call.x, in,
                PixelsOf<P>{}, in.terms, partials_of(call.sums, frame));
  });
}

void launch(const kernel::FusedActivateBackward& call, const Frame& frame) {
  const View& addend = call.addend.x;
  const auto start_kernel = [&]<class P, class Curve>(const BackwardOperands<P>& in, Curve curve) {
    start_early(sum_gradients<P, Curve, true>, tile_shares(call.x, P::width, call.sums), frame, curve, call.x, in,
                frame.at.pixels<typename P::Element>(addend), addend ? frame.at.terms(call.addend.terms) : in.terms,
                partials_of(call.sums, frame));
  };
  with_gradient(call, frame, start_kernel, addend);
}

void launch(const kernel::GradientFinish& call, const Frame& frame) {
  const auto channels = static_cast<int>(call.channels);
  start_early(finish_gradients, tile_channels(channels), frame, channels, call.sums.pixels, frame.at.terms(call.terms),
              partials_of(call.sums, frame), frame.at.gradients(call), frame.at.of<Line>(call.through_statistics));
}

void launch(const kernel::ActivateBackward& call, const Frame& frame) {
  with_gradient(call, frame, [&]<class P, class Curve>(const BackwardOperands<P>& in, Curve curve) {
    const Tiling tiling = tile_pixels(call.x, P::width, backward_residents * frame.chip.multiprocessors, depth);
    start_early(write_gradients<P, Curve>, tiling, frame, curve, call.x, in,
                frame.at.of<Line>(call.through_statistics));
  });
}

}  // namespace snugnet::cuda
