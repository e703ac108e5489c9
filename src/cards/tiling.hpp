#pragma once

// How our CUDA kernels share a tensor out among blocks. A plan needs it too, for the size of their partial sums.

#include <algorithm>
#include <bit>
#include <initializer_list>

#include "kernels/convolution_kernels.hpp"
#include "kernels/strided_kernel.hpp"

namespace snugnet::cuda {

/// What of a card decides that.
struct Chip {
  int multiprocessors = 0;
  int capability = 0;
  int tensor_capability = 0;  // whose tensor-core instructions our kernels have there; 0: none

  bool multiplies(DataType type) const {
    return is_half(type) && tensor_capability >= (type == DataType::bf16 ? 80 : 75);
  }

  /// The shared memory that each of so many blocks on a multiprocessor may have.
  Bytes shared_bytes_for(int residents) const {
    const int kibibytes = capability == 90 || capability / 10 == 10                  ? 228
                          : capability == 80 || capability == 87                     ? 164
                          : capability > 80                                          ? 100
                          : capability == 52 || capability == 61 || capability == 70 ? 96
                                                                                     : 64;
    return kibibytes * kibibyte / residents - kibibyte;  // the driver keeps that much of each block's
  }
};

/// The fused kernels count elements in 32 bits, with room for a halo.
inline bool has_narrow_indices(const kernel::ConvolutionProblem& problem) {
  return problem.images * std::max(values_in(problem.x), values_in(problem.y)) <= INT32_MAX / 2;
}

inline constexpr int warp_threads = 32;
inline constexpr int block_threads = 256;
inline constexpr int widest_access = 16;  // bytes
inline constexpr int most_packs_in_block = 32;

// Blocks for each multiprocessor, in batch norm's kernels. All are resident at once, so there is one wave and no tail.
inline constexpr int forward_residents = 3;
inline constexpr int backward_residents = 2;

/// Pixels in flight for each thread there.
inline constexpr int depth = 4;

/// A pack is the neighbouring channels that move in one access. The first view gives the type. Packs are as wide as an
/// access can be if every view allows it, else one channel.
inline int pack_width(std::initializer_list<View> views) {
  const Bytes size = size_of(views.begin()->type);
  const int width = static_cast<int>(widest_access / size);
  const bool aligned = std::ranges::all_of(views, [&](const View& view) {
    return view.shape.channels % width == 0 && view.pitch % width == 0 && view.offset % widest_access == 0;
  });
  return aligned ? width : 1;
}

/// Each thread keeps one pack of channels, and strides over the pixels.
struct PixelGrid {
  int64_t rows, columns;  // of blocks: over the pixels, and over the packs
  int64_t across, down;   // threads in a block: over the packs, and over the pixels
};

/// At most `blocks` blocks, and fewer if threads would get under `pixels_per_thread` each.
inline PixelGrid pixel_grid(int64_t pixels, int64_t packs, int blocks, int pixels_per_thread) {
  const int64_t columns = divide_up(packs, most_packs_in_block);
  const int64_t across = divide_up(packs, columns);
  const int64_t down = block_threads / across;
  return {std::min(divide_up(pixels, down * pixels_per_thread), std::max<int64_t>(blocks / columns, 1)), columns,
          across, down};
}

/// In layer norm, a few threads of a warp share a pixel. Each holds up to so many packs of eight channels.
inline constexpr int packs_of_pixel = 4;

inline int threads_for_pixel(int64_t channels) {
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(divide_up(channels / 8, packs_of_pixel))));
}

/// A kernel::Strided that reduces has room for so many partial results.
inline constexpr int64_t strided_partials = 1 << 18;

inline Bytes strided_workspace(const kernel::Strided& call) {
  return call.reduced.empty() ? 0 : strided_partials * size_of(DataType::fp32);
}

}  // namespace snugnet::cuda
