#include "backend/cuda/launch.cuh"
#include "maths/dropout.hpp"

namespace snugnet::cuda {
namespace {

constexpr int blocks_per_multiprocessor = 8;

template <class P>
__global__ void load_images(Extent extent, Pixels<uint8_t> bytes, PixelsOf<P> y) {
  const int channel = own_channel<P>();
  for_each_pixel<P>(extent, [&](int64_t pixel) {
    P::store(y, pixel, channel, [&](int index) {
      return channel + index < bytes.pitch ? static_cast<float>(bytes[pixel][channel + index]) / 255 : 0.F;
    });
  });
}

template <class P>
__global__ void sum(Extent extent, PixelsOf<P> a, PixelsOf<P> b, PixelsOf<P> y) {
  struct Loaded {
    P a, b;
  };
  const int channel = own_channel<P>();
  stream_pixels<P, 2>(
      extent,
      [&](int64_t pixel) {
        return Loaded{P::load(a, pixel, channel), b ? P::load(b, pixel, channel) : P{}};
      },
      [&](int64_t pixel, const Loaded& in) {
        P::store(y, pixel, channel, [&](int index) { return in.a[index] + in.b[index]; });
      });
}

template <class P>
__global__ void drop(Extent extent, int64_t area, const StepScalars* scalars, int layer, float probability,
                     PixelsOf<P> x, PixelsOf<P> y) {
  const int channel = own_channel<P>();
  for_each_pixel<P>(extent, [&](int64_t pixel) {
    const DropoutMask mask(*scalars, layer, pixel / area, probability);
    const int64_t first = pixel % area * extent.channels + channel;
    const P values = P::load(x, pixel, channel);
    P::store(y, pixel, channel, [&](int index) { return values[index] * mask.factor(first + index); });
  });
}

template <class P>
Tiling tiling_of(const View& y, const Frame& frame) {
  return tile_pixels(y, P::width, blocks_per_multiprocessor * frame.multiprocessors, 2);
}

}  // namespace

void launch(const kernel::LoadImages& call, const Frame& frame) {
  with_pack({call.y}, [&]<class P>(P) {
    start(load_images<P>, tiling_of<P>(call.y, frame), frame, call.y, frame.at.pixels<uint8_t>(call.bytes),
          frame.at.pixels<typename P::Element>(call.y));
  });
}

void launch(const kernel::Clear& call, const Frame& frame) {
  check(cudaMemsetAsync(frame.at.of(call.y), 0, call.y.extent(), frame.stream), "clearing a tensor");
}

void launch(const kernel::Copy& call, const Frame& frame) {
  check(
      cudaMemcpyAsync(frame.at.of(call.to), frame.at.of(call.from), call.to.extent(), cudaMemcpyDefault, frame.stream),
      "copying a tensor");
}

void launch(const kernel::Sum& call, const Frame& frame) {
  with_pack({call.y, call.a, call.b}, [&]<class P>(P) {
    using T = typename P::Element;
    start(sum<P>, tiling_of<P>(call.y, frame), frame, call.y, frame.at.pixels<T>(call.a), frame.at.pixels<T>(call.b),
          frame.at.pixels<T>(call.y));
  });
}

void launch(const kernel::Drop& call, const Frame& frame) {
  with_pack({call.y, call.x}, [&]<class P>(P) {
    using T = typename P::Element;
    start(drop<P>, tiling_of<P>(call.y, frame), frame, call.y, call.y.shape.height * call.y.shape.width,
          frame.at.of<StepScalars>(call.scalars), call.layer, call.probability, frame.at.pixels<T>(call.x),
          frame.at.pixels<T>(call.y));
  });
}

}  // namespace snugnet::cuda
