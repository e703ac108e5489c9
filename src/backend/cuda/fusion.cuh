#pragma once

// What the fused convolutions share: batch norm and the activation as a prologue, and their sums as an epilogue.

#include "backend/cuda/per_channel.cuh"

namespace snugnet::cuda {

/// The channels that move in the widest access.
template <class T>
using Chunk = Pack<T, widest_access / sizeof(T)>;

/// Pixels of one image that lie `step` apart, from a corner that may be outside it. Each pair is across and down.
class Patch {
 public:
  __device__ __forceinline__ Patch(int image, int2 corner, int2 size, int2 step = {1, 1})
      : origin_((image * size.y + corner.y) * size.x + corner.x), corner_(corner), size_(size), step_(step) {}

  /// -1 outside the image.
  __device__ __forceinline__ int pixel(int2 place) const {
    const int across = place.x * step_.x, down = place.y * step_.y;
    const bool inside =
        static_cast<unsigned>(corner_.x + across) < size_.x && static_cast<unsigned>(corner_.y + down) < size_.y;
    return inside ? origin_ + down * size_.x + across : -1;
  }

 private:
  int origin_;
  int2 corner_, size_, step_;
};

/// A Line for each of a block's channels, in shared memory. Neighbouring packs' lie in neighbouring banks.
template <class P>
struct SharedLines {
  float2* lines;
  int packs;

  __device__ __forceinline__ float2* end() const { return lines + packs * P::width; }

  /// line_of(channel) is asked only below `channels`.
  template <class Make>
  __device__ __forceinline__ void fill(int channels, const Make& line_of) const {
#pragma unroll 1
    for (int channel = threadIdx.x; channel < packs * P::width; channel += blockDim.x) {
      const Line own = channel < channels ? line_of(channel) : Line{0, 0};
      lines[channel % P::width * packs + channel / P::width] = {own.gain, own.offset};
    }
  }

  struct Own {
    Line lines[P::width];

    __device__ __forceinline__ const Line& operator[](int index) const { return lines[index]; }
  };

  __device__ __forceinline__ Own of(int pack) const {
    Own own;
#pragma unroll
    for (int index = 0; index < P::width; ++index) {
      const float2 both = lines[index * packs + pack];
      own.lines[index].gain = both.x;
      own.lines[index].offset = both.y;
    }
    return own;
  }
};

template <class P, class Curve, class Lines>
__device__ __forceinline__ P activated(Curve curve, const Lines& lines, const P x) {
  return P::of([&](int index) { return curve.value_at(lines[index](x[index])); });
}

/// The gradient of z, as kernel::ActivateBackward has it.
template <class P, class Curve, class Lines>
__device__ __forceinline__ P differentiated(Curve curve, const Lines& forward, const Lines& through_statistics,
                                            const P z, const P dy) {
  return P::of([&](int index) {
    const float gradient = dy[index] * curve.slope_at(forward[index](z[index]));
    return forward[index].gain * gradient + through_statistics[index](z[index]);
  });
}

/// Calls put(place, activation(terms(x))) for every `step`th place below `end`, with zeros where find(place) has no
/// pixel. load(pixel) gives x.
template <class P, int depth, class Find, class Load, class Put>
__device__ __forceinline__ void stage_activated(const Prologue& prologue, const typename SharedLines<P>::Own& lines,
                                                int first, int step, int end, const Find& find, const Load& load,
                                                const Put& put) {
#pragma unroll 1
  for (; first < end; first += depth * step) {
    P values[depth];
    bool found[depth];
#pragma unroll
    for (int ahead = 0; ahead < depth; ++ahead) {
      const int pixel = find(first + ahead * step);
      found[ahead] = first + ahead * step < end && pixel >= 0;
      values[ahead] = found[ahead] ? load(pixel) : P{};
    }
    if (prologue.present) {
      prologue.curve.with([&](auto curve) {
#pragma unroll
        for (int ahead = 0; ahead < depth; ++ahead) {
          if (found[ahead]) values[ahead] = activated(curve, lines, values[ahead]);
        }
      });
    }
#pragma unroll
    for (int ahead = 0; ahead < depth; ++ahead) {
      if (first + ahead * step < end) put(first + ahead * step, values[ahead]);
    }
  }
}

template <class P>
struct ValueAndGradient {
  P z, dy;
};

/// The same for the gradient of z. load(pixel) gives a ValueAndGradient.
template <class P, int depth, class Find, class Load, class Put>
__device__ __forceinline__ void stage_gradient(const Prologue& prologue, const typename SharedLines<P>::Own& forward,
                                               const typename SharedLines<P>::Own& through_statistics, int first,
                                               int step, int end, const Find& find, const Load& load, const Put& put) {
#pragma unroll 1
  for (; first < end; first += depth * step) {
    ValueAndGradient<P> values[depth];
    bool found[depth];
#pragma unroll
    for (int ahead = 0; ahead < depth; ++ahead) {
      const int pixel = find(first + ahead * step);
      found[ahead] = first + ahead * step < end && pixel >= 0;
      values[ahead] = found[ahead] ? load(pixel) : ValueAndGradient<P>{};
    }
    if (prologue.present) {
      prologue.curve.with([&](auto curve) {
#pragma unroll
        for (int ahead = 0; ahead < depth; ++ahead) {
          auto& [z, dy] = values[ahead];
          if (found[ahead]) dy = differentiated(curve, forward, through_statistics, z, dy);
        }
      });
    }
#pragma unroll
    for (int ahead = 0; ahead < depth; ++ahead) {
      if (first + ahead * step < end) put(first + ahead * step, values[ahead].dy);
    }
  }
}

/// Adds up `own` over the threads that have the same threadIdx.x % lanes, in a fixed order, and calls
/// use(lane, index, total). `scratch` is shared memory for `count` floats of each thread.
template <int count, class Use>
__device__ __forceinline__ void add_over_lanes(const float (&own)[count], int lanes, float* scratch, const Use& use) {
  __syncthreads();
#pragma unroll
  for (int index = 0; index < count; ++index) scratch[index * blockDim.x + threadIdx.x] = own[index];
  __syncthreads();
  for (int column = threadIdx.x; column < count * lanes; column += blockDim.x) {
    const float* terms = scratch + column / lanes * blockDim.x;
    float total = 0;
#pragma unroll 4
    for (int thread = column % lanes; thread < blockDim.x; thread += lanes) total += terms[thread];
    use(column % lanes, column / lanes, total);
  }
}

/// A thread's part of kernel::PartialSums, for `width` neighbouring channels.
template <int width>
struct OwnSums {
  float sums[2 * width] = {};

  __device__ __forceinline__ void add(int index, float term, float weight) {
    sums[2 * index] += term;
    sums[2 * index + 1] += term * weight;
  }

  /// Makes the weights count from the centres of `terms`.
  __device__ __forceinline__ void centre(const ChannelTerms& terms, int first_channel, int channels) {
#pragma unroll
    for (int index = 0; index < width; ++index) {
      if (first_channel + index < channels)
        sums[2 * index + 1] -= terms.centre(first_channel + index) * sums[2 * index];
    }
  }

  /// The block's totals become its share. Its lanes hold the channels from `first_channel` on.
  __device__ __forceinline__ void store(float* partials, int share, int shares, int first_channel, int channels,
                                        int lanes, float* scratch) const {
    add_over_lanes(sums, lanes, scratch, [&](int lane, int index, float total) {
      const int channel = first_channel + lane * width + index / 2;
      if (channel < channels) partials[2 * sums_index(channel, share, shares) + index % 2] = total;
    });
  }
};

/// How far a loop of copies is unrolled. Where they go through registers, only that keeps several in flight.
#if __CUDA_ARCH__ >= 800
inline constexpr int copying_depth = 1;
#else
inline constexpr int copying_depth = 2;
#endif

/// Starts copying a chunk into shared memory, or zeros if it is not `found`. From Ampere on, that holds no register
/// meanwhile, and the chunk is there for this thread after await_copies().
__device__ __forceinline__ void start_copy(uint4* to, const void* from, bool found) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(found ? 16 : 0));
#else
  *to = found ? __ldg(static_cast<const uint4*>(from)) : uint4{};
#endif
}

__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// A block's dynamic shared memory.
__device__ __forceinline__ uint4* shared_memory() {
  extern __shared__ uint4 memory[];
  return memory;
}

}  // namespace snugnet::cuda
