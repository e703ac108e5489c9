// ReduceOp and upsampling, forward and backward. Gradients are gathered, never scattered.

#include "backend/cuda/launch.cuh"

namespace snugnet::cuda {
namespace {

template <class P, class Position>
__global__ void pool(Extent extent, WindowWalk walk, PixelsOf<P> x, PixelsOf<P> y, Pixels<Position> winners) {
  const int channel = own_channel<P>();
  for_each_pixel<P>(extent, [&](int64_t pixel) {
    float largest[P::width] = {};
    int leading[P::width] = {};
    bool first = true;
    walk.for_each_input(pixel, [&](int64_t input, int position) {
      const P values = P::load(x, input, channel);
#pragma unroll
      for (int index = 0; index < P::width; ++index) {
        if (!first && !(values[index] > largest[index])) continue;
        largest[index] = values[index];
        leading[index] = position;
      }
      first = false;
    });
    P::store(y, pixel, channel, [&](int index) { return largest[index]; });
    if (winners) Pack<Position, P::width>::store(winners, pixel, channel, [&](int index) { return leading[index]; });
  });
}

template <class P, class Position>
__global__ void unpool(Extent extent, WindowWalk walk, PixelsOf<P> dy, Pixels<Position> winners, PixelsOf<P> dx) {
  const int channel = own_channel<P>();
  for_each_pixel<P>(extent, [&](int64_t pixel) {
    float total[P::width] = {};
    walk.for_each_output(pixel, [&](int64_t output, int position) {
      const P gradient = P::load(dy, output, channel);
      const auto winner = Pack<Position, P::width>::load(winners, output, channel);
#pragma unroll
      for (int index = 0; index < P::width; ++index)
        total[index] += winner.values[index] == position ? gradient[index] : 0;
    });
    P::store(dx, pixel, channel, [&](int index) { return total[index]; });
  });
}

template <class P>
__global__ void enlarge(Extent extent, WindowWalk walk, float gain, PixelsOf<P> x, PixelsOf<P> y) {
  const int channel = own_channel<P>();
  for_each_pixel<P>(extent, [&](int64_t pixel) {
    const P values = P::load(x, pixel, channel);
    walk.for_each_input(
        pixel, [&](int64_t copy, int) { P::store(y, copy, channel, [&](int index) { return gain * values[index]; }); });
  });
}

template <class P>
__global__ void shrink(Extent extent, WindowWalk walk, float gain, PixelsOf<P> dy, PixelsOf<P> dx) {
  const int channel = own_channel<P>();
  for_each_pixel<P>(extent, [&](int64_t pixel) {
    float total[P::width] = {};
    walk.for_each_input(pixel, [&](int64_t copy, int) {
      const P gradient = P::load(dy, copy, channel);
#pragma unroll
      for (int index = 0; index < P::width; ++index) total[index] += gradient[index];
    });
    P::store(dx, pixel, channel, [&](int index) { return gain * total[index]; });
  });
}

/// A block for each image and each warp's worth of channels. Its rows of threads share the pixels.
template <class T>
__global__ void __launch_bounds__(warp_threads* warp_threads)
    sum_pixels(float gain, Tensor<T> a, Tensor<T> b, Pixels<T> y) {
  __shared__ float sums[warp_threads][warp_threads];
  const int64_t image = blockIdx.x;
  const int channel = blockIdx.y * warp_threads + threadIdx.x;
  float sum = 0;
  if (channel < a.channels) {
#pragma unroll 4
    for (int64_t pixel = image * a.area() + threadIdx.y; pixel < (image + 1) * a.area(); pixel += warp_threads) {
      sum += a(pixel, channel) * (b ? b(pixel, channel) : 1);
    }
  }
  sums[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || channel >= a.channels) return;
  for (int row = 1; row < warp_threads; ++row) sum += sums[row][threadIdx.x];
  y[image][channel] = gain * sum;
}

template <class P>
Tiling tiling_of(const View& view, const Frame& frame) {
  return tile_pixels(view, P::width, 32 * frame.multiprocessors);
}

template <class Body>
void with_position(const View& winners, const Body& body) {
  if (winners.type == DataType::uint16) return body(uint16_t{});
  body(uint8_t{});
}

}  // namespace

void launch(const kernel::Pool& call, const Frame& frame) {
  with_pack({call.x, call.y}, [&]<class P>(P) {
    using T = typename P::Element;
    with_position(call.winners, [&]<class Position>(Position) {
      start(pool<P, Position>, tiling_of<P>(call.y, frame), frame, call.y, call.walk, frame.at.pixels<T>(call.x),
            frame.at.pixels<T>(call.y), frame.at.pixels<Position>(call.winners));
    });
  });
}

void launch(const kernel::PoolBackward& call, const Frame& frame) {
  with_pack({call.dx, call.dy}, [&]<class P>(P) {
    using T = typename P::Element;
    with_position(call.winners, [&]<class Position>(Position) {
      start(unpool<P, Position>, tiling_of<P>(call.dx, frame), frame, call.dx, call.walk, frame.at.pixels<T>(call.dy),
            frame.at.pixels<Position>(call.winners), frame.at.pixels<T>(call.dx));
    });
  });
}

void launch(const kernel::Upsample& call, const Frame& frame) {
  with_pack({call.x, call.y}, [&]<class P>(P) {
    using T = typename P::Element;
    start(enlarge<P>, tiling_of<P>(call.x, frame), frame, call.x, call.walk, call.gain, frame.at.pixels<T>(call.x),
          frame.at.pixels<T>(call.y));
  });
}

void launch(const kernel::UpsampleBackward& call, const Frame& frame) {
  with_pack({call.dx, call.dy}, [&]<class P>(P) {
    using T = typename P::Element;
    start(shrink<P>, tiling_of<P>(call.dx, frame), frame, call.dx, call.walk, call.gain, frame.at.pixels<T>(call.dy),
          frame.at.pixels<T>(call.dx));
  });
}

void launch(const kernel::SumPixels& call, const Frame& frame) {
  const Tiling tiling = {dim3(call.y.images, divide_up(call.y.shape.channels, warp_threads)),
                         dim3(warp_threads, warp_threads)};
  with_element(call.y.type, [&]<class T>(T) {
    start(sum_pixels<T>, tiling, frame, call.gain, frame.at.tensor<T>(call.a), frame.at.tensor<T>(call.b),
          frame.at.pixels<T>(call.y));
  });
}

}  // namespace snugnet::cuda
