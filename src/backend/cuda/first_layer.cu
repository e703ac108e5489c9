// The 3x3 convolution of an image, and its weights' gradient. With 8 channels it is bound by memory, and cuDNN's tiles
// are mostly padding. Here a pixel's channels are one side of the tensor cores' smallest product, so operands go from
// memory straight into registers.
//
// In an 8x8 matrix, lane 4 * row + pair holds columns 2 * pair and 2 * pair + 1, as one word.

#include "backend/cuda/launch.cuh"

namespace snugnet::cuda {
namespace {

constexpr int taps = 9;
constexpr int channels = 8;
constexpr int pairs = channels / 2;
constexpr int run_length = 16;  // the pixels of one row that a warp takes at once
constexpr int residents = 2;    // blocks for each multiprocessor
constexpr int block_warps = block_threads / warp_threads;

/// sums (16x8) += rows (16x8) * columns (8x8), where `columns` is given transposed.
template <class T>
__device__ __forceinline__ void multiply_add(float (&sums)[4], uint32_t upper_rows, uint32_t lower_rows,
                                             uint32_t columns) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper_rows), "r"(lower_rows), "r"(columns));
  }
#endif
#if __CUDA_ARCH__ >= 750
  if constexpr (std::is_same_v<T, __half>) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper_rows), "r"(lower_rows), "r"(columns));
  }
#endif
}

__device__ __forceinline__ uint32_t transposed(uint32_t matrix) {
#if __CUDA_ARCH__ >= 750
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(matrix));
#endif
  return matrix;
}

__device__ __forceinline__ int own_row() { return threadIdx.x / pairs; }
__device__ __forceinline__ int own_pair() { return threadIdx.x % pairs; }

/// Filters are dealt to tiles of 8 so that each lane's share of a pixel is one access.
template <int tiles>
__device__ __forceinline__ int filter_at(int tile, int column) {
  return column / 2 * 2 * tiles + 2 * tile + column % 2;
}

struct Geometry {
  int rows;  // of the output, over all images
  int runs_in_row;
  int height, width, input_height, input_width;
  int stride, padding;

  /// This lane's pixel in either half of a run.
  struct Place {
    int64_t output;  // -1: past the end of the row
    uint32_t window[taps];
  };

  __device__ __forceinline__ Place place(const uint32_t* x, int row, int column) const {
    const int top = row % height * stride - padding;
    const int left = column * stride - padding;
    const uint32_t* corner =
        x + ((int64_t{row / height} * input_height + top) * input_width + left) * pairs + own_pair();
    Place place = {column < width ? int64_t{row} * width + column : -1};
#pragma unroll
    for (int tap = 0; tap < taps; ++tap) {
      const bool inside = column < width &&
                          static_cast<unsigned>(top + tap / 3) < static_cast<unsigned>(input_height) &&
                          static_cast<unsigned>(left + tap % 3) < static_cast<unsigned>(input_width);
      place.window[tap] = inside ? corner[(tap / 3 * input_width + tap % 3) * pairs] : 0;
    }
    return place;
  }

  /// Calls body(upper, lower) with the Places of each of this warp's runs.
  template <class Body>
  __device__ __forceinline__ void for_each_run(const uint32_t* x, const Body& body) const {
    for (int run = blockIdx.x * block_warps + threadIdx.y; run < rows * runs_in_row; run += gridDim.x * block_warps) {
      const int column = run % runs_in_row * run_length + own_row();
      body(place(x, run / runs_in_row, column), place(x, run / runs_in_row, column + run_length / 2));
    }
  }
};

template <class T, int tiles>
__global__ void __launch_bounds__(block_threads, residents)
    convolve_image(Geometry geometry, const uint32_t* x, const uint32_t* weights, Pixels<T> y) {
  uint32_t filters[tiles][taps];
#pragma unroll
  for (int tile = 0; tile < tiles; ++tile) {
#pragma unroll
    for (int tap = 0; tap < taps; ++tap) {
      filters[tile][tap] = weights[(filter_at<tiles>(tile, own_row()) * taps + tap) * pairs + own_pair()];
    }
  }
  geometry.for_each_run(x, [&](const Geometry::Place& upper, const Geometry::Place& lower) {
    float sums[tiles][4] = {};
#pragma unroll
    for (int tap = 0; tap < taps; ++tap) {
#pragma unroll
      for (int tile = 0; tile < tiles; ++tile)
        multiply_add<T>(sums[tile], upper.window[tap], lower.window[tap], filters[tile][tap]);
    }
    using P = Pack<T, 2 * tiles>;
    const int first = own_pair() * P::width;
    if (upper.output >= 0) P::store(y, upper.output, first, [&](int at) { return sums[at / 2][at % 2]; });
    if (lower.output >= 0) P::store(y, lower.output, first, [&](int at) { return sums[at / 2][2 + at % 2]; });
  });
}

/// Each block leaves a whole gradient, over its own pixels, in `partials`.
template <class T, int tiles>
__global__ void __launch_bounds__(block_threads, residents)
    sum_weight_gradients(Geometry geometry, const uint32_t* x, const Pack<uint32_t, tiles>* dy, float* partials) {
  float sums[tiles / 2][taps][4] = {};
  geometry.for_each_run(x, [&](const Geometry::Place& upper, const Geometry::Place& lower) {
    using Share = Pack<uint32_t, tiles>;
    const auto load = [&](int64_t pixel) { return pixel >= 0 ? dy[pixel * pairs + own_pair()] : Share{}; };
    const auto add = [&](const Geometry::Place& place, Share gradient) {
    // The sum runs over pixels, so they must become the columns.
#pragma unroll
      for (uint32_t& tile : gradient.values) tile = transposed(tile);
#pragma unroll
      for (int tap = 0; tap < taps; ++tap) {
        const uint32_t inputs = transposed(place.window[tap]);
#pragma unroll
        for (int half = 0; half < tiles / 2; ++half) {
          multiply_add<T>(sums[half][tap], gradient.values[2 * half], gradient.values[2 * half + 1], inputs);
        }
      }
    };
    const Share gradients[] = {load(upper.output), load(lower.output)};
    add(upper, gradients[0]);
    add(lower, gradients[1]);
  });

  constexpr int count = 8 * tiles * taps * channels;
  __shared__ float total[count];
  for (int warp = 0; warp < block_warps; ++warp) {  // in turn, so that the order of the sum is fixed
    if (warp == threadIdx.y) {
#pragma unroll
      for (int index = 0; index < tiles * taps * 2; ++index) {
        const int tile = index / (taps * 2);
        const int tap = index / 2 % taps;
        float& sum = total[(filter_at<tiles>(tile, own_row()) * taps + tap) * channels + 2 * own_pair() + index % 2];
        sum = (warp == 0 ? 0 : sum) + sums[tile / 2][tap][tile % 2 * 2 + index % 2];
      }
    }
    __syncthreads();
  }
  for (int index = threadIdx.y * warp_threads + threadIdx.x; index < count; index += block_threads) {
    partials[blockIdx.x * count + index] = total[index];
  }
}

int64_t runs_of(const kernel::Convolve& call) {
  return call.y.images * call.y.shape.height * divide_up(call.y.shape.width, run_length);
}

int blocks_of(const kernel::Convolve& call, int multiprocessors) {
  return static_cast<int>(std::min<int64_t>(divide_up(runs_of(call), block_warps), residents * multiprocessors));
}

template <class T, int tiles>
void launch_with(const kernel::Convolve& call, const Frame& frame) {
  const auto narrowed = [](auto... lengths) { return Geometry{static_cast<int>(lengths)...}; };
  const Shape& output = call.y.shape;
  const Geometry geometry =
      narrowed(call.y.images * output.height, divide_up(output.width, run_length), output.height, output.width,
               call.x.shape.height, call.x.shape.width, call.window.stride.width, call.window.padding.left);
  const int blocks = blocks_of(call, frame.multiprocessors);
  const Tiling tiling = {static_cast<unsigned>(blocks), dim3(warp_threads, block_warps)};
  const Addresses& at = frame.at;
  if (call.direction == kernel::Direction::forward) {
    return start(convolve_image<T, tiles>, tiling, frame, geometry, at.of<uint32_t>(call.x),
                 at.of<uint32_t>(call.weights), at.pixels<T>(call.y));
  }
  auto* partials = reinterpret_cast<float*>(frame.workspace);
  start(sum_weight_gradients<T, tiles>, tiling, frame, geometry, at.of<uint32_t>(call.x),
        at.of<Pack<uint32_t, tiles>>(call.y), partials);
  add_weight_gradients(blocks, partials, call.weights, frame);
}

}  // namespace

bool is_first_layer(const kernel::Convolve& call) {
  const auto& [size, stride, padding, dilation] = call.window;
  const int64_t filters = call.y.shape.channels;
  const bool suits = call.direction != kernel::Direction::input_gradient && is_half(call.x.type) && call.groups == 1 &&
                     call.x.shape.channels == channels && (filters == 16 || filters == 32) && size == Size{3, 3} &&
                     dilation == Size{1, 1} && stride.height == stride.width && padding.top == padding.left &&
                     runs_of(call) < INT32_MAX / 2;
  return suits && compiled_capability() >= (call.x.type == DataType::bf16 ? 80 : 75);
}

Bytes first_layer_workspace(const kernel::Convolve& call, int multiprocessors) {
  if (call.direction == kernel::Direction::forward) return 0;
  return blocks_of(call, multiprocessors) * call.weights.elements() * sizeof(float);
}

void launch_first_layer(const kernel::Convolve& call, const Frame& frame) {
  const auto with_type = [&]<class T>(T) {
    call.y.shape.channels == 16 ? launch_with<T, 2>(call, frame) : launch_with<T, 4>(call, frame);
  };
  call.x.type == DataType::bf16 ? with_type(__nv_bfloat16{}) : with_type(__half{});
}

}  // namespace snugnet::cuda
