// Global average pools and products, which together make squeeze-and-excite. Both apply their input's batch norm and
// activation themselves, so that tensor need never be written.

#include "backend/cuda/per_channel.cuh"

namespace snugnet::cuda {
namespace {

constexpr int pooling_threads = 384;

/// Calls use(activated values).
template <class P, class Use>
__device__ __forceinline__ void with_activated(const Prologue& prologue, const Line (&lines)[P::width], const P& x,
                                               const Use& use) {
  prologue.curve.with([&](auto curve) { use([&](int index) { return curve.value_at(lines[index](x[index])); }); });
}

/// A block for each image and each range of channels. Its rows of threads share the pixels.
template <class P>
__global__ void __launch_bounds__(pooling_threads, 2)
    sum_pixels(Extent image, int64_t images, float gain, Prologue prologue, PixelsOf<P> a, PixelsOf<P> b,
               PixelsOf<P> y) {
  __shared__ float shared[P::width][pooling_threads + 4];
  await_earlier_kernels();
  struct Loaded {
    P a, b;
  };
  const int channel = own_channel<P>();
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  Line lines[P::width];
  for (int64_t own = blockIdx.z; own < images; own += gridDim.z) {
    float sums[P::width] = {};
    stream_pixels<P, 2>(
        image,
        [&](int64_t place) {
          const int64_t pixel = own * image.pixels + place;
          return Loaded{P::load(a, pixel, channel), b ? P::load(b, pixel, channel) : P{}};
        },
        [&] { fetch_per_channel<P>(lines, image.channels, [&](int at) { return prologue.terms.line(at); }); },
        [&](int64_t, const Loaded& in) {
          with_activated(prologue, lines, in.a, [&](const auto& value) {
#pragma unroll
            for (int index = 0; index < P::width; ++index) sums[index] += value(index) * (b ? in.b[index] : 1);
          });
        });
#pragma unroll
    for (int index = 0; index < P::width; ++index) shared[index][thread] = sums[index];
    __syncthreads();
    const int span = blockDim.x * P::width;
    if (thread >= span || blockIdx.y * span + thread >= image.channels) continue;
    float total = 0;
#pragma unroll 8
    for (int row = 0; row < blockDim.y; ++row) total += shared[thread % P::width][row * blockDim.x + thread / P::width];
    y[own][blockIdx.y * span + thread] = gain * total;
  }
}

template <class P>
struct Product {
  Prologue prologue;
  PixelsOf<P> x, gate, addend, y;
  bool gate_varies;  // within an image
  float gain;
};

/// A layer of blocks for each image.
template <class P>
__global__ void __launch_bounds__(block_threads, 2) multiply(Extent image, int64_t images, Product<P> of) {
  await_earlier_kernels();
  struct Loaded {
    P x, gate;
  };
  const int channel = own_channel<P>();
  const int inside = channel < image.channels ? channel : 0;
  Line lines[P::width];
  fetch_per_channel<P>(lines, image.channels, [&](int at) { return of.prologue.terms.line(at); });
  for (int64_t own = blockIdx.z; own < images; own += gridDim.z) {
    const int64_t first = own * image.pixels;
    const P gate = of.gate && !of.gate_varies ? P::load(of.gate, own, inside) : P{};
    const P addend = of.addend ? P::load(of.addend, own, inside) : P{};
    stream_pixels<P, 4>(
        image,
        [&](int64_t place) {
          return Loaded{of.x ? P::load(of.x, first + place, channel) : P{},
                        of.gate_varies ? P::load(of.gate, first + place, channel) : gate};
        },
        [] {},
        [&](int64_t place, const Loaded& in) {
          with_activated(of.prologue, lines, in.x, [&](const auto& value) {
            P::store(of.y, first + place, channel,
                     [&](int index) { return value(index) * in.gate[index] + of.gain * addend[index]; });
          });
        });
  }
}

}  // namespace

void launch(const kernel::SumPixels& call, const Frame& frame) {
  with_pack({call.a.x, call.b}, [&]<class P>(P) {
    using T = typename P::Element;
    // Narrow blocks make more of them, but each should read whole sectors of memory.
    const int64_t packs = call.a.x.shape.channels / P::width;
    const int64_t wanted = divide_up(2 * frame.chip.multiprocessors, call.y.images);
    const int64_t least = std::min<int64_t>(packs, 2 * widest_access / sizeof(P));
    const int64_t columns = std::max(wanted, divide_up(packs, most_packs_in_block));
    const int64_t across = std::min<int64_t>(round_up(divide_up(packs, columns), least), most_packs_in_block);
    const Tiling tiling = {dim3(1, divide_up(packs, across), std::min<int64_t>(call.y.images, UINT16_MAX)),
                           dim3(across, pooling_threads / across)};
    start_early(sum_pixels<P>, tiling, frame, call.a.x.some_images(0, 1), call.y.images, call.gain,
                Prologue(call.a, frame.at), frame.at.pixels<T>(call.a.x), frame.at.pixels<T>(call.b),
                frame.at.pixels<T>(call.y));
  });
}

void launch(const kernel::Multiply& call, const Frame& frame) {
  with_pack({call.y, call.input.x, call.gate, call.addend}, [&]<class P>(P) {
    const auto pixels = [&](const View& view) { return frame.at.pixels<typename P::Element>(view); };
    const Product<P> of = {{call.input, frame.at},
                           pixels(call.input.x),
                           pixels(call.gate),
                           pixels(call.addend),
                           pixels(call.y),
                           call.gate.pixels() > call.y.images,
                           call.gain};
    start_early(multiply<P>, tile_images(call.y, P::width, 4 * frame.chip.multiprocessors), frame,
                call.y.some_images(0, 1), call.y.images, of);
  });
}

}  // namespace snugnet::cuda
