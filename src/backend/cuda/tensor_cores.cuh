#pragma once

// Products of 16-bit matrices in shared memory, by one warp, with the instructions that every card from Turing on has.

#include "backend/cuda/launch.cuh"
#include "cards/dense_tiling.hpp"

namespace snugnet::cuda {

/// threadIdx.x, read afresh. The compiler would otherwise keep all that follows from it in registers, through all the
/// phases of a kernel, and spill them.
__device__ __forceinline__ unsigned own_thread() {
  unsigned thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread;
}

/// Four 8x8 matrices: the upper and lower left, and the upper and lower right. In each, lane 4 * row + pair holds
/// columns 2 * pair and 2 * pair + 1, as one word.
struct Fragment {
  uint32_t words[4];
};

/// Each lane names the start of one matrix's row.
template <bool transposed>
__device__ __forceinline__ Fragment load_matrices([[maybe_unused]] const uint4* row) {
  Fragment fragment = {};
#if __CUDA_ARCH__ >= 750
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(row));
  auto& [a, b, c, d] = fragment.words;
  if constexpr (transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(a), "=r"(c), "=r"(b), "=r"(d)
                 : "r"(address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(address));
  }
#endif
  return fragment;
}

/// sums (16x8) += left (16x16) * right (16x8), where `right` is the transpose of the rows `near` and `far`.
template <class T>
__device__ __forceinline__ void multiply_add([[maybe_unused]] float (&sums)[4], [[maybe_unused]] const Fragment& left,
                                             [[maybe_unused]] uint32_t near, [[maybe_unused]] uint32_t far) {
#if __CUDA_ARCH__ >= 800
#define SNUGNET_MMA(type)                                          \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type       \
      ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "               \
      "{%0,%1,%2,%3};"                                             \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) \
      : "r"(left.words[0]), "r"(left.words[1]), "r"(left.words[2]), "r"(left.words[3]), "r"(near), "r"(far))
  if constexpr (std::is_same_v<T, __half>) {
    SNUGNET_MMA("f16");
  } else {
    SNUGNET_MMA("bf16");
  }
#undef SNUGNET_MMA
#elif __CUDA_ARCH__ >= 750
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left.words[2 * half]), "r"(left.words[2 * half + 1]), "r"(half == 0 ? near : far));
  }
#endif
}

/// Whether the code that is being compiled can multiply this type. The host chooses no kernel that cannot.
template <class T>
__device__ constexpr bool has_tensor_cores() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__ >= (std::is_same_v<T, __half> ? 750 : 800);
#else
  return true;
#endif
}

/// A factor of a product: a matrix whose columns are what the product sums over, or whose rows are. A chunk lies at
/// data + row_offset(row) + chunk_offset(chunk), so a convolution's windows need no copying.
template <bool transposed, class RowOffset, class ChunkOffset>
struct Factor {
  const uint4* data;
  int length;  // along its other side
  RowOffset row_offset;
  ChunkOffset chunk_offset;
  int lane = own_thread() % warp_threads;

  /// A lane's part of a fragment lies at the sum of these two. Past the end, it is the last fragment's.
  __device__ __forceinline__ const uint4* along(int first) const {
    return data + offset<!transposed>(min(first, (length - 1) / fragment_side * fragment_side));
  }
  __device__ __forceinline__ int deep(int first) const { return offset<transposed>(first); }

  __device__ __forceinline__ static Fragment load(const uint4* row) { return load_matrices<transposed>(row); }

 private:
  template <bool of_rows>
  __device__ __forceinline__ int offset(int first) const {
    return of_rows ? row_offset(first + lane % fragment_side)
                   : chunk_offset(first / chunk_channels + lane / fragment_side);
  }
};

template <bool transposed, class RowOffset, class ChunkOffset>
__device__ __forceinline__ auto factor(const uint4* data, int length, const RowOffset& row, const ChunkOffset& chunk) {
  return Factor<transposed, RowOffset, ChunkOffset>{data, length, row, chunk};
}

/// A warp's part of a product: warp_rows rows, and so many fragments' columns.
template <int fragments>
struct Part {
  static constexpr int columns = fragments * fragment_side;

  int row, column;  // of its corner
  float sums[2][2 * fragments][4] = {};

  /// Number `index` of a product with this many parts in a row.
  __device__ __forceinline__ Part(int index, int across)
      : row(index / across * warp_rows), column(index % across * columns) {}

  /// Adds a fragment's worth of terms from `first`, and again after every `step` up to `end`.
  template <class T, class Left, class Right>
  __device__ __forceinline__ void add_product(const Left& left, const Right& right, int first, int end,
                                              int step = fragment_side) {
    const uint4* lefts[] = {left.along(row), left.along(row + fragment_side)};
    const uint4* rights[fragments];
#pragma unroll
    for (int across = 0; across < fragments; ++across) rights[across] = right.along(column + across * fragment_side);
    int next = left.deep(first);  // a step ahead, as it may come from a table
#pragma unroll 1
    for (; first < end; first += step) {
      const Fragment rows[] = {left.load(lefts[0] + next), left.load(lefts[1] + next)};
      next = left.deep(first + step);
#pragma unroll
      for (int across = 0; across < fragments; ++across) {
        if (across > 0 && column + across * fragment_side >= right.length) break;
        const Fragment others = right.load(rights[across] + right.deep(first));
        unrolled<2, 2>([&](int down, int half) {
          multiply_add<T>(sums[down][2 * across + half], rows[down], others.words[half], others.words[2 + half]);
        });
      }
    }
  }

  /// Calls use(row, column, first, second) for this lane's pairs of neighbours.
  template <class Use>
  __device__ __forceinline__ void for_each_pair(const Use& use) const {
    const int lane = own_thread() % warp_threads;
    unrolled<4, 2 * fragments>([&](int down, int across) {
      const float(&own)[4] = sums[down / 2][across];
      use(row + 8 * down + lane / 4, column + 8 * across + lane % 4 * 2, own[down % 2 * 2], own[down % 2 * 2 + 1]);
    });
  }
};

}  // namespace snugnet::cuda
