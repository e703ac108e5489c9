#include "backend/cuda/launch.cuh"
#include "maths/dropout.hpp"
#include "maths/lattices.hpp"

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
  await_earlier_kernels();
  struct Loaded {
    P a, b;
  };
  const int channel = own_channel<P>();
  stream_pixels<P, 2>(
      extent,
      [&](int64_t pixel) {
        return Loaded{P::load(a, pixel, channel), b ? P::load(b, pixel, channel) : P{}};
      },
      [] {},
      [&](int64_t pixel, const Loaded& in) {
        P::store(y, pixel, channel, [&](int index) { return in.a[index] + in.b[index]; });
      });
}

/// A layer of blocks for each image, so that its mask is set up once.
template <class P>
__global__ void drop(Extent image, int64_t images, int mask_channels, const StepScalars* scalars, int layer,
                     float probability, int64_t first_image, int64_t first_pixel, PixelsOf<P> x, PixelsOf<P> y) {
  await_earlier_kernels();
  const int channel = own_channel<P>();
  for (int64_t own = blockIdx.z; own < images; own += gridDim.z) {
    const DropoutMask mask(*scalars, layer, first_image + own, probability);
    for_each_pixel<P>(image, [&](int64_t place) {
      const int64_t pixel = own * image.pixels + place;
      const P values = P::load(x, pixel, channel);
      P::store(y, pixel, channel, [&](int index) {
        return values[index] * mask.factor((first_pixel + place) * mask_channels + channel + index);
      });
    });
  }
}

template <class P>
__global__ void overlay(Extent extent, PixelsOf<P> base, Tensor<typename P::Element> x, Tensor<typename P::Element> y) {
  const int channel = own_channel<P>();
  const bool same_size = x.height == y.height && x.width == y.width;
  for_each_pixel<P>(extent, [&](int64_t pixel) {
    const int64_t partner = same_size ? pixel : overlay_partner(y, pixel, x);
    const P under = base ? P::load(base, pixel, channel) : P{};
    const P over = channel < x.channels && partner >= 0 ? P::load(x, partner, channel) : P{};
    P::store(y, pixel, channel, [&](int index) { return under[index] + over[index]; });
  });
}

template <class P>
Tiling tiling_of(const View& y, const Frame& frame) {
  return tile_pixels(y, P::width, blocks_per_multiprocessor * frame.chip.multiprocessors, 2);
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
    start_early(sum<P>, tiling_of<P>(call.y, frame), frame, call.y, frame.at.pixels<T>(call.a),
                frame.at.pixels<T>(call.b), frame.at.pixels<T>(call.y));
  });
}

void launch(const kernel::Drop& call, const Frame& frame) {
  with_pack({call.y, call.x}, [&]<class P>(P) {
    using T = typename P::Element;
    const View image = call.y.some_images(0, 1);
    start_early(drop<P>, tile_images(call.y, P::width, blocks_per_multiprocessor * frame.chip.multiprocessors), frame,
                image, call.y.images, static_cast<int>(call.channels), frame.at.of<StepScalars>(call.scalars),
                call.layer, call.probability, call.first_image, call.first_pixel, frame.at.pixels<T>(call.x),
                frame.at.pixels<T>(call.y));
  });
}

void launch(const kernel::Overlay& call, const Frame& frame) {
  with_pack({call.y, call.base, call.x}, [&]<class P>(P) {
    using T = typename P::Element;
    start(overlay<P>, tiling_of<P>(call.y, frame), frame, call.y, frame.at.pixels<T>(call.base),
          frame.at.tensor<T>(call.x), frame.at.tensor<T>(call.y));
  });
}

}  // namespace snugnet::cuda
