// Max pooling, upsampling and resizing, forward and backward. No two threads add into one gradient.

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

/// Where each input lies in just one window, a thread can write all of that.
template <class P, class Position>
__global__ void unpool_windows(Extent extent, WindowWalk walk, PixelsOf<P> dy, Pixels<Position> winners,
                               PixelsOf<P> dx) {
  const int channel = own_channel<P>();
  for_each_pixel<P>(extent, [&](int64_t output) {
    const P gradient = P::load(dy, output, channel);
    const auto winner = Pack<Position, P::width>::load(winners, output, channel);
    walk.for_each_input(output, [&](int64_t input, int position) {
      P::store(dx, input, channel, [&](int index) { return winner.values[index] == position ? gradient[index] : 0; });
    });
  });
}

bool windows_tile(const AxisSlide& axis) {
  return axis.size == axis.stride && axis.origin(axis.outputs) >= axis.inputs;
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

template <class P>
__global__ void resize(Extent extent, ResizeWalk walk, PixelsOf<P> x, PixelsOf<P> y) {
  const int channel = own_channel<P>();
  for_each_pixel<P>(extent, [&](int64_t pixel) {
    float total[P::width] = {};
    walk.for_each_source(pixel, [&](int64_t source, float weight) {
      const P values = P::load(x, source, channel);
#pragma unroll
      for (int index = 0; index < P::width; ++index) total[index] += weight * values[index];
    });
    P::store(y, pixel, channel, [&](int index) { return total[index]; });
  });
}

template <class P>
Tiling tiling_of(const View& view, const Frame& frame) {
  return tile_pixels(view, P::width, 32 * frame.chip.multiprocessors);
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
      const bool tile = windows_tile(call.walk.down) && windows_tile(call.walk.across);
      const View& over = tile ? call.dy : call.dx;
      start(tile ? unpool_windows<P, Position> : unpool<P, Position>, tiling_of<P>(over, frame), frame, over, call.walk,
            frame.at.pixels<T>(call.dy), frame.at.pixels<Position>(call.winners), frame.at.pixels<T>(call.dx));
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

void launch(const kernel::Resize& call, const Frame& frame) {
  with_pack({call.x, call.y}, [&]<class P>(P) {
    using T = typename P::Element;
    start(resize<P>, tiling_of<P>(call.y, frame), frame, call.y, call.walk, frame.at.pixels<T>(call.x),
          frame.at.pixels<T>(call.y));
  });
}

}  // namespace snugnet::cuda
