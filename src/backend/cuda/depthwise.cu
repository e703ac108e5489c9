// Depthwise convolutions. A block stages a tile of one tensor in shared memory, halo included, and applies the prologue
// on the way. Then each thread computes strips of the other tensor, for one word of channels. Forward, the input is
// staged. Backward, the output's gradient is, and each of its values serves both gradients.

#include "backend/cuda/fusion.cuh"
#include "cards/depthwise_tiling.hpp"

namespace snugnet::cuda {
namespace {

template <class T>
using Word = Pack<T, sizeof(uint32_t) / sizeof(T)>;

/// A tensor whose packs may be misaligned, and its last one cut short.
template <class T>
struct Ragged {
  T* data;
  int pitch, channels;
  bool aligned;

  Ragged(const View& view, const Addresses& at)
      : data(at.of<T>(view)),
        pitch(static_cast<int>(view.pitch)),
        channels(static_cast<int>(view.shape.channels)),
        aligned(pack_width({view}) > 1) {}

  __device__ __forceinline__ explicit operator bool() const { return data != nullptr; }
  __device__ __forceinline__ T* at(int pixel, int channel) const {
    return data + static_cast<uint32_t>(pixel * pitch + channel);
  }

  template <class P>
  __device__ __forceinline__ P load(int pixel, int channel) const {
    const T* first = at(pixel, channel);
    if (aligned) return *reinterpret_cast<const P*>(first);
    return P::of([&](int index) { return channel + index < channels ? static_cast<float>(first[index]) : 0; });
  }

  __device__ __forceinline__ void store(int pixel, int channel, const Word<T>& word) const {
    T* first = at(pixel, channel);
    if (aligned) {
      *reinterpret_cast<Word<T>*>(first) = word;
      return;
    }
#pragma unroll
    for (int index = 0; index < word.width; ++index) {
      if (channel + index < channels) first[index] = word[index];
    }
  }
};

struct Tile {
  Patch x, y;
};

template <int side, int stride, bool backward>
__device__ __forceinline__ Tile tile_at(const DepthwiseTiling& tiling, unsigned index) {
  const auto starts = [](const TiledAxis& axis, unsigned tile) {
    const int lattice = tile % axis.dilation;
    const int first = axis.start + tile / axis.dilation * axis.length;
    const int input = backward ? first : first * stride;
    const int output = backward ? (first - side + 1) / stride : first;
    return int2{input * axis.dilation + lattice - axis.padding, output * axis.dilation + lattice};
  };
  const TiledAxis &down = tiling.down, &across = tiling.across;
  const unsigned line = index / across.tiles;
  const int image = line / down.tiles;
  const int2 tops = starts(down, line % down.tiles);
  const int2 lefts = starts(across, index % across.tiles);
  const auto patch = [&](int top, int left, int height, int width) {
    return Patch(image, {left, top}, {width, height}, {across.dilation, down.dilation});
  };
  return {patch(tops.x, lefts.x, down.inputs, across.inputs), patch(tops.y, lefts.y, down.outputs, across.outputs)};
}

template <class T>
struct Layer {
  DepthwiseTiling tiling;
  Divisor staged_columns, strips;
  int channels, window_height, window_width;
  const T* weights;

  Layer(const DepthwiseTiling& tiles, const View& filters, const Addresses& at)
      : tiling(tiles),
        staged_columns(tiles.across.staged),
        strips(tiles.across.length / strip),
        channels(static_cast<int>(filters.images)),
        window_height(static_cast<int>(filters.shape.height)),
        window_width(static_cast<int>(filters.shape.width)),
        weights(at.of<T>(filters)) {}

  /// -1 for a tap outside the window, or a channel past the last.
  __device__ __forceinline__ int weight_index(int channel, int row, int column) const {
    const bool inside = channel < channels && row < window_height && column < window_width;
    return inside ? (channel * window_height + row) * window_width + column : -1;
  }
};

/// A block's shared memory, and a thread's two parts in the work: a chunk to stage, and a word to compute.
template <class T, int side>
class Block {
 public:
  using Weights = Pack<float, Word<T>::width>;

  const int words, word, chunk;
  const int first_channel, word_channel, chunk_channel;
  const SharedLines<Chunk<T>> lines, more_lines;

  __device__ __forceinline__ explicit Block(const Layer<T>& layer)
      : words(layer.tiling.chunks * chunk_words),
        word(threadIdx.x % words),
        chunk(threadIdx.x % layer.tiling.chunks),
        first_channel(blockIdx.x * words * Word<T>::width),
        word_channel(first_channel + word * Word<T>::width),
        chunk_channel(first_channel + chunk * Chunk<T>::width),
        lines{reinterpret_cast<float2*>(shared_memory()), layer.tiling.chunks},
        more_lines{lines.end(), lines.packs},
        layer_(layer),
        weights_(reinterpret_cast<Weights*>(more_lines.end())),
        planes_(reinterpret_cast<uint32_t*>(weights_ + side * side * words)) {}

  __device__ __forceinline__ void load_weights() const {
    for (int index = threadIdx.x; index < side * side * words; index += depthwise_threads) {
      const int own = index / (side * side), tap = index % (side * side);
      weights_[tap * words + own] = Weights::of([&](int part) {
        const int at = layer_.weight_index(first_channel + own * Word<T>::width + part, tap / side, tap % side);
        return at >= 0 ? static_cast<float>(layer_.weights[at]) : 0;
      });
    }
  }
  __device__ __forceinline__ Weights weights(int row, int column) const {
    return weights_[(row * side + column) * words + word];
  }

  /// The threads that are left over, or whose channels are past the last, start at the end.
  __device__ __forceinline__ int first_of(int lanes, int channel, int end) const {
    const int first = threadIdx.x / lanes;
    return first < depthwise_threads / lanes && channel < layer_.channels ? first : end;
  }

  /// Calls stage(first, step, end, find, put), as fusion.cuh's functions take them.
  template <class Stage>
  __device__ __forceinline__ void stage(const Patch& patch, const Stage& stage) const {
    const DepthwiseTiling& tiling = layer_.tiling;
    const int end = tiling.down.staged * tiling.across.staged;
    uint32_t* first_plane = plane(chunk * chunk_words);
    const auto find = [&](int place) { return patch.pixel(layer_.staged_columns.divide(place)); };
    stage(first_of(tiling.chunks, chunk_channel, end), depthwise_threads / tiling.chunks, end, find,
          [&](int place, const Chunk<T>& values) {
            const auto [column, row] = layer_.staged_columns.divide(place);
#pragma unroll
            for (int part = 0; part < chunk_words; ++part)
              first_plane[part * tiling.plane_words + row * tiling.row_words + column] = values.word(part);
          });
  }

  /// At least `count` staged words of a row, read `run` at a time.
  template <int count, int run>
  struct Row {
    Pack<T, run * Word<T>::width> runs[(count + run - 1) / run];

    __device__ __forceinline__ float operator()(int column, int part) const {
      return runs[column / run][column % run * Word<T>::width + part];
    }
  };

  template <int count, int run>
  __device__ __forceinline__ Row<count, run> row(int row, int column) const {
    return *reinterpret_cast<const Row<count, run>*>(plane(word) + row * layer_.tiling.row_words + column);
  }

  __device__ __forceinline__ float* scratch() const { return reinterpret_cast<float*>(planes_); }
  __device__ __forceinline__ void store(const OwnSums<Word<T>::width>& sums, float* partials) const {
    sums.store(partials, blockIdx.y, gridDim.y, first_channel, layer_.channels, words, scratch());
  }

 private:
  /// The shift after every eighth keeps the chunks of one pixel in different banks.
  __device__ __forceinline__ uint32_t* plane(int of_word) const {
    return planes_ + of_word * layer_.tiling.plane_words + of_word / 8 * chunk_words;
  }

  const Layer<T>& layer_;
  Weights* weights_;
  uint32_t* planes_;
};

template <class T, int side, int stride>
__global__ void __launch_bounds__(depthwise_threads, depthwise_residents(side, false))
    depthwise_forward(const Layer<T> layer, const Prologue input, const Ragged<T> x, const Ragged<T> y,
                      float* partials) {
  constexpr int width = Word<T>::width;
  constexpr int rows = 2;
  const DepthwiseTiling& tiling = layer.tiling;
  const Block<T, side> block(layer);
  block.load_weights();
  await_earlier_kernels();
  block.lines.fill(layer.channels - block.first_channel,
                   [&](int channel) { return input.terms.line(block.first_channel + channel); });
  const int strips = tiling.down.length / rows * layer.strips.divisor;
  OwnSums<width> sums;

  for (int index = blockIdx.y; index < tiling.tiles; index += gridDim.y) {
    const Tile tile = tile_at<side, stride, false>(tiling, index);
    __syncthreads();
    block.stage(tile.x, [&](int first, int step, int end, const auto& find, const auto& put) {
      const auto load = [&](int pixel) { return x.template load<Chunk<T>>(pixel, block.chunk_channel); };
      stage_activated<Chunk<T>, 4>(input, block.lines.of(block.chunk), first, step, end, find, load, put);
    });
    __syncthreads();

    for (int own = block.first_of(block.words, block.word_channel, strips); own < strips;
         own += depthwise_threads / block.words) {
      const auto [across, down] = layer.strips.divide(own);
      float totals[rows][strip][width] = {};
#pragma unroll
      for (int row = 0; row < (rows - 1) * stride + side; ++row) {
        const auto inputs = block.template row<(strip - 1) * stride + side, chunk_words>(down * rows * stride + row,
                                                                                         across * strip * stride);
        unrolled<rows, side>([&](int output_row, int tap) {
          const int tap_row = row - output_row * stride;
          if (tap_row < 0 || tap_row >= side) return;
          const auto weights = block.weights(tap_row, tap);
          unrolled<strip, width>([&](int column, int part) {
            totals[output_row][column][part] += weights[part] * inputs(column * stride + tap, part);
          });
        });
      }
      unrolled<rows, strip>([&](int row, int column) {
        const int pixel = tile.y.pixel({across * strip + column, down * rows + row});
        if (pixel < 0) return;
        const auto result = Word<T>::of([&](int part) { return totals[row][column][part]; });
        y.store(pixel, block.word_channel, result);
#pragma unroll
        for (int part = 0; part < width; ++part) sums.add(part, result[part], result[part]);
      });
    }
  }
  if (partials != nullptr) block.store(sums, partials);
}

template <class T>
struct Gradients {
  Prologue input, output;
  const Line* through_statistics;
  Ragged<T> x, z, dy, earlier, dx;
  float *partials, *dweights;
};

template <class T, int side, int stride>
__global__ void __launch_bounds__(depthwise_threads, depthwise_residents(side, true))
    depthwise_backward(const Layer<T> layer, const Gradients<T> on) {
  constexpr int width = Word<T>::width;
  const DepthwiseTiling& tiling = layer.tiling;
  const Block<T, side> block(layer);
  if (on.dx) block.load_weights();
  await_earlier_kernels();
  const int channels_left = layer.channels - block.first_channel;
  block.lines.fill(channels_left, [&](int channel) { return on.output.terms.line(block.first_channel + channel); });
  block.more_lines.fill(on.through_statistics != nullptr ? channels_left : 0,
                        [&](int channel) { return on.through_statistics[block.first_channel + channel]; });
  Line input_lines[width];
#pragma unroll
  for (int part = 0; part < width; ++part)
    input_lines[part] = on.input.terms.line(min(block.word_channel + part, layer.channels - 1));
  const int strips = tiling.down.length / stride * layer.strips.divisor;
  const int workers = depthwise_threads / block.words;
  float dweights[side][side * width] = {};
  OwnSums<width> sums;

  for (int index = blockIdx.y; index < tiling.tiles; index += gridDim.y) {
    const Tile tile = tile_at<side, stride, true>(tiling, index);
    __syncthreads();
    block.stage(tile.y, [&](int first, int step, int end, const auto& find, const auto& put) {
      const auto load = [&](int pixel) {
        return ValueAndGradient<Chunk<T>>{on.z ? on.z.template load<Chunk<T>>(pixel, block.chunk_channel) : Chunk<T>{},
                                          on.dy.template load<Chunk<T>>(pixel, block.chunk_channel)};
      };
      stage_gradient<Chunk<T>, 2>(on.output, block.lines.of(block.chunk), block.more_lines.of(block.chunk), first, step,
                                  end, find, load, put);
    });
    __syncthreads();

    for (int own = block.first_of(block.words, block.word_channel, strips); own < strips; own += workers) {
      const auto [across, down] = layer.strips.divide(own);
      int pixels[stride][strip];
      Word<T> x[stride][strip];
      unrolled<stride, strip>([&](int row, int column) {
        const int pixel = pixels[row][column] = tile.x.pixel({across * strip + column, down * stride + row});
        x[row][column] = on.x && pixel >= 0 ? on.x.template load<Word<T>>(pixel, block.word_channel) : Word<T>{};
      });
#pragma unroll
      for (int row = 0; row < stride; ++row) {
        float inputs[strip][width], slopes[strip][width], dx[strip][width] = {};
        on.input.curve.with([&](auto curve) {
          unrolled<strip, width>([&](int column, int part) {
            const float before = input_lines[part](x[row][column][part]);
            inputs[column][part] = pixels[row][column] >= 0 ? curve.value_at(before) : 0;
            slopes[column][part] = curve.slope_at(before);
          });
        });
#pragma unroll
        for (int tap_row = row; tap_row < side; tap_row += stride) {
          const auto dz = block.template row<(strip + side - 1) / stride, chunk_words / stride>(
              down + (row - tap_row + side - 1) / stride, across * strip / stride);
#pragma unroll
          for (int tap = 0; tap < side; ++tap) {
            const auto weights = block.weights(tap_row, tap);
            unrolled<strip, width>([&](int column, int part) {
              if ((column - tap) % stride != 0) return;
              const float gradient = dz((column - tap + side - 1) / stride, part);
              dx[column][part] += weights[part] * gradient;
              dweights[tap_row][tap * width + part] += inputs[column][part] * gradient;
            });
          }
        }
#pragma unroll
        for (int column = 0; column < strip; ++column) {
          const int pixel = pixels[row][column];
          if (pixel < 0 || !on.dx) continue;
          const Word<T> earlier = on.earlier ? on.earlier.template load<Word<T>>(pixel, block.word_channel) : Word<T>{};
          const auto result = Word<T>::of([&](int part) { return dx[column][part] + earlier[part]; });
          on.dx.store(pixel, block.word_channel, result);
#pragma unroll
          for (int part = 0; part < width; ++part)
            sums.add(part, result[part] * slopes[column][part], x[row][column][part]);
        }
      }
    }
  }

  if (on.partials != nullptr) {
    sums.centre(on.input.terms, block.word_channel, layer.channels);
    block.store(sums, on.partials);
  }
  if (on.dweights == nullptr) return;
  float* share = on.dweights + int64_t{blockIdx.y} * layer.channels * layer.window_height * layer.window_width;
#pragma unroll
  for (int row = 0; row < side; ++row) {
    add_over_lanes(dweights[row], block.words, block.scratch(), [&](int word, int index, float total) {
      const int at = layer.weight_index(block.first_channel + word * width + index % width, row, index / width);
      if (at >= 0) share[at] = total;
    });
  }
}

/// Calls body(T, side, stride, grid), with the middle two as constants.
template <class Body>
void with_shape(DataType type, const DepthwiseTiling& tiling, int shares, const Body& body) {
  const Tiling grid = {dim3(tiling.columns, shares), depthwise_threads, tiling.shared_bytes};
  with_element(type, [&](auto element) {
    with_constant<3, 5, 7>(tiling.side, [&](auto side) {
      with_constant<1, 2>(tiling.stride, [&](auto stride) { body(element, side, stride, grid); });
    });
  });
}

}  // namespace

void launch_depthwise(const kernel::FusedConvolve& call, const Frame& frame) {
  const Addresses& at = frame.at;
  const DepthwiseTiling tiling = tile_depthwise(call.problem(), frame.chip);
  const int shares = call.sums.memory ? call.sums.shares : tiling.shares;
  with_shape(call.y.type, tiling, shares, [&]<class T>(T, auto side, auto stride, const Tiling& grid) {
    start_early(depthwise_forward<T, side.value, stride.value>, grid, frame, Layer<T>(tiling, call.weights, at),
                Prologue(call.input, at), Ragged<T>(call.input.x, at), Ragged<T>(call.y, at),
                at.of<float>(call.sums.memory));
  });
}

void launch_depthwise(const kernel::FusedConvolveBackward& call, float* dweights, const Frame& frame) {
  const Addresses& at = frame.at;
  const DepthwiseTiling tiling = tile_depthwise(call.problem(), frame.chip);
  with_shape(call.dy.type, tiling, call.shares, [&]<class T>(T, auto side, auto stride, const Tiling& grid) {
    const Gradients<T> on = {{call.input, at},
                             {call.output, at},
                             at.of<Line>(call.through_statistics),
                             {call.input.x, at},
                             {call.output.x, at},
                             {call.dy, at},
                             {call.earlier, at},
                             {call.dx, at},
                             at.of<float>(call.sums),
                             dweights};
    start_early(depthwise_backward<T, side.value, stride.value>, grid, frame, Layer<T>(tiling, call.weights, at), on);
  });
}

}  // namespace snugnet::cuda
