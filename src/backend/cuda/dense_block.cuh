#pragma once

// Where a block of dense.cu's kernels finds a tile's operands, and how they get into shared memory.

#include "backend/cuda/fusion.cuh"
#include "backend/cuda/tensor_cores.cuh"

namespace snugnet::cuda {

/// A tensor whose chunks are aligned, as a block's slice of it.
template <class T>
struct Chunks {
  Chunk<T>* data;
  int pitch, in_slice;

  Chunks(const View& view, const Addresses& at, int slices)
      : data(at.of<Chunk<T>>(view)),
        pitch(static_cast<int>(view.pitch / chunk_channels)),
        in_slice(static_cast<int>(view.shape.channels / chunk_channels / slices)) {}

  __device__ __forceinline__ explicit operator bool() const { return data != nullptr; }
  __device__ __forceinline__ Chunk<T>& operator()(int pixel, int chunk) const {
    return data[static_cast<uint32_t>(pixel * pitch + blockIdx.x * in_slice + chunk)];
  }
  __device__ __forceinline__ void fetch(uint4* to, int pixel, int chunk) const {
    start_copy(to, &(*this)(max(pixel, 0), chunk), pixel >= 0);
  }
};

/// A thread's part in moving pixels: one chunk of every `step`th.
struct Mover {
  int chunk, first, step;

  __device__ __forceinline__ explicit Mover(const Divisor& chunks) : step(chunks.divide(blockDim.x).y) {
    const int2 own = chunks.divide(own_thread());
    chunk = own.x;
    first = own.y < step ? own.y : 1 << 15;  // or it is left over
  }
};

/// The input's gradient is a convolution of its own for each phase of the stride. A phase has the taps whose row and
/// column leave the same remainders.
struct Phase {
  int2 remainder, taps;
  int start;  // taps of the phases before

  __device__ __forceinline__ Phase(const DenseTiling& tiling, int2 own) : remainder(own) {
    const auto count = [&](int size, int from) { return (size - from + tiling.stride - 1) >> (tiling.stride - 1); };
    taps = {count(tiling.across.size, own.x), count(tiling.down.size, own.y)};
    start = own.y * count(tiling.down.size, 0) * tiling.across.size + own.x * taps.y * count(tiling.across.size, 0);
  }
};

struct DenseLayer : DenseTiling {
  Divisor by_input_chunks, by_output_chunks, by_staged_inputs, by_staged_outputs, by_window, by_tiles_across,
      by_tiles_down;

  explicit DenseLayer(const DenseTiling& tiling)
      : DenseTiling(tiling),
        by_input_chunks(input_chunks),
        by_output_chunks(output_chunks),
        by_staged_inputs(across.staged_inputs),
        by_staged_outputs(across.staged_outputs),
        by_window(across.size),
        by_tiles_across(across.tiles),
        by_tiles_down(down.tiles) {}

  __device__ __forceinline__ int taps() const { return down.size * across.size; }
  __device__ __forceinline__ int pixels() const { return down.length * across.length; }
  __device__ __forceinline__ int input_channels() const { return input_chunks * chunk_channels; }
  __device__ __forceinline__ int output_channels() const { return output_chunks * chunk_channels; }
  __device__ __forceinline__ int padded_outputs() const { return (output_chunks + 1) / 2 * fragment_side; }
  __device__ __forceinline__ int halving() const { return stride - 1; }  // the shift that divides by it

  /// The column and row of a tile's pixel, or with a `widening` of 1 of those in a tile twice as wide.
  __device__ __forceinline__ int2 place(int pixel, int widening = 0) const {
    return {pixel & ((1 << (row_shift + widening)) - 1), pixel >> (row_shift + widening)};
  }

  /// From the tile's first output, or from the input under it, moved back by `before`.
  __device__ __forceinline__ Patch patch(int tile, bool of_inputs, int2 before = {}) const {
    const auto [column, line] = by_tiles_across.divide(tile);
    const auto [row, image] = by_tiles_down.divide(line);
    const int scale = of_inputs ? stride : 1;
    return {image,
            {column * across.length * scale - before.x, row * down.length * scale - before.y},
            of_inputs ? int2{across.inputs, down.inputs} : int2{across.outputs, down.outputs}};
  }
  __device__ __forceinline__ Patch staged_inputs(int tile) const {
    return patch(tile, true, {across.padding, down.padding});
  }
  __device__ __forceinline__ Patch staged_outputs(int tile) const {
    return patch(tile, false, {across.lead, down.lead});
  }

  // Offsets in shared memory, in chunks. Under a stride, a row has its even columns first, so that the pixels under one
  // tap are neighbours.

  __device__ __forceinline__ int input_offset(int2 at) const {
    const int column = (at.x >> halving()) + (at.x & halving()) * ((across.staged_inputs + 1) / 2);
    return (at.y * across.staged_inputs + column) * (input_chunks | 1);
  }
  __device__ __forceinline__ int window_offset(int pixel) const {
    const int2 at = place(pixel);
    return (at.y * stride * across.staged_inputs + at.x) * (input_chunks | 1);
  }
  __device__ __forceinline__ int output_offset(int2 at) const {
    return (at.y * across.staged_outputs + at.x) * (output_chunks | 1);
  }

  /// A tap's turn, when they go phase by phase.
  __device__ __forceinline__ int turn_of(int tap) const {
    const auto [column, row] = by_window.divide(tap);
    const Phase phase(*this, {column & halving(), row & halving()});
    return phase.start + (row >> halving()) * phase.taps.x + (column >> halving());
  }

  /// Of this block's slice. -1 between the groups.
  __device__ __forceinline__ int weight_index(int filter, int tap, int channel) const {
    if (group_channels == input_channels() && slices == 1) return (filter * taps() + tap) * group_channels + channel;
    const int own = ((blockIdx.x * output_channels() + filter) * taps() + tap) * group_channels;
    return (filter ^ channel) < group_channels ? own + (channel & (group_channels - 1)) : -1;
  }
};

/// A block's shared memory, and what both directions do with it.
template <class T>
struct DenseBlock {
  const DenseLayer& layer;
  int *input_table, *output_table;  // from a pixel to each chunk of its window
  uint4 *weights, *inputs, *outputs, *values, *results;
  SharedLines<Chunk<T>> input_lines, output_lines, through_statistics;

  __device__ __forceinline__ DenseBlock(const DenseLayer& of, uint4* memory)
      : layer(of),
        input_table(reinterpret_cast<int*>(memory)),
        output_table(reinterpret_cast<int*>(memory + of.layout.output_table)),
        weights(memory + of.layout.weights),
        inputs(memory + of.layout.inputs),
        outputs(memory + of.layout.outputs),
        values(memory + of.layout.values),
        results(memory + of.layout.results),
        input_lines{reinterpret_cast<float2*>(memory + of.layout.lines), of.input_chunks},
        output_lines{input_lines.end(), of.output_chunks},
        through_statistics{output_lines.end(), of.output_chunks} {}

  __device__ __forceinline__ int first_input() const { return blockIdx.x * layer.input_channels(); }
  __device__ __forceinline__ int first_output() const { return blockIdx.x * layer.output_channels(); }
  __device__ __forceinline__ int window_channels() const { return layer.taps() * layer.input_channels(); }
  __device__ __forceinline__ static Chunk<T>& at(uint4* start, int offset) {
    return reinterpret_cast<Chunk<T>*>(start)[offset];
  }

  /// A product's terms come in pairs of chunks. An odd one out repeats the last, and meets weights of zero.
  __device__ __forceinline__ void prepare() const {
    const int chunks = layer.taps() * layer.input_chunks;
    for (int index = threadIdx.x; index <= chunks; index += blockDim.x) {
      const auto [chunk, tap] = layer.by_input_chunks.divide(min(index, chunks - 1));
      input_table[index] = layer.input_offset(layer.by_window.divide(tap)) + chunk;
    }
    for (uint4* chunk = weights + threadIdx.x; chunk < inputs; chunk += blockDim.x) *chunk = {};
    __syncthreads();
  }

  /// offset(filter, tap) is where they go.
  template <class Offset>
  __device__ __forceinline__ void load_weights(const T* from, const Offset& offset) const {
    const Divisor& by_chunks = layer.by_input_chunks;
#pragma unroll 2
    for (int index = threadIdx.x; index < layer.output_channels() * layer.taps() * by_chunks.divisor;
         index += blockDim.x) {
      const int2 place = by_chunks.divide(index);
      const int filter = place.y / layer.taps(), tap = place.y % layer.taps(), first = place.x * chunk_channels;
      Chunk<T>& to = at(weights, offset(filter, tap) + place.x);
      if (layer.group_channels % chunk_channels == 0) {
        if (const int own = layer.weight_index(filter, tap, first); own >= 0)
          to = *reinterpret_cast<const Chunk<T>*>(from + own);
      } else if (filter / chunk_channels == place.x) {
        to = Chunk<T>::of([&](int channel) {
          const int own = layer.weight_index(filter, tap, first + channel);
          return own >= 0 ? static_cast<float>(from[own]) : 0;
        });
      }
    }
  }

  /// Calls body(offset, pixel, chunk) for this thread's chunks of a tile's inputs. The pixel is -1 in the padding.
  template <int unrolling, class Body>
  __device__ __forceinline__ void for_each_input(int tile, const Body& body) const {
    const Mover own(layer.by_input_chunks);
    const Patch patch = layer.staged_inputs(tile);
#pragma unroll unrolling
    for (int place = own.first; place < layer.down.staged_inputs * layer.across.staged_inputs; place += own.step) {
      const int2 at = layer.by_staged_inputs.divide(place);
      body(layer.input_offset(at) + own.chunk, patch.pixel(at), own.chunk);
    }
  }

  template <int unrolling, class Body>
  __device__ __forceinline__ void for_each_output(int tile, const Body& body) const {
    const Mover own(layer.by_output_chunks);
    const Patch patch = layer.staged_outputs(tile);
#pragma unroll unrolling
    for (int place = own.first; place < layer.down.staged_outputs * layer.across.staged_outputs; place += own.step)
      body(place * (layer.output_chunks | 1) + own.chunk, patch.pixel(layer.by_staged_outputs.divide(place)),
           own.chunk);
  }

  __device__ __forceinline__ void fetch_inputs(const Chunks<T>& x, int tile) const {
    if (tile >= layer.tiles) return;
    for_each_input<copying_depth>(tile,
                                  [&](int offset, int pixel, int chunk) { x.fetch(inputs + offset, pixel, chunk); });
  }

  /// Each thread takes the chunks that it fetched, so it need not wait for the others.
  __device__ __forceinline__ void activate_inputs(const Prologue& input, int tile) const {
    if (!input.present) return;
    const auto lines = input_lines.of(Mover(layer.by_input_chunks).chunk);
    input.curve.with([&](auto curve) {
      for_each_input<1>(tile, [&](int offset, int pixel, int) {
        if (pixel >= 0) at(inputs, offset) = activated(curve, lines, at(inputs, offset));
      });
    });
  }

  /// A row for each output pixel, with all that its window holds.
  template <bool transposed>
  __device__ __forceinline__ auto windows() const {
    return factor<transposed>(
        inputs, transposed ? window_channels() : layer.pixels(),
        [this](int pixel) { return layer.window_offset(pixel); }, [this](int chunk) { return input_table[chunk]; });
  }

  template <bool transposed>
  __device__ __forceinline__ auto filters() const {
    return factor<transposed>(
        weights, transposed ? layer.input_channels() : layer.output_channels(),
        [this](int row) { return row * layer.layout.weights_pitch; }, [](int chunk) { return chunk; });
  }

  /// Puts a part's first `channels` columns at start + offset(row).
  template <int fragments, class Offset>
  __device__ __forceinline__ static void put(const Part<fragments>& part, int channels, uint4* start,
                                             const Offset& offset) {
    part.for_each_pair([&](int row, int column, float first, float second) {
      if (column >= channels) return;
      reinterpret_cast<Pack<T, 2>*>(start + offset(row))[column / 2] =
          Pack<T, 2>::of([&](int index) { return index == 0 ? first : second; });
    });
  }

  __device__ __forceinline__ void store(const OwnSums<chunk_channels>& sums, float* partials, int chunks) const {
    const int channels = chunks * chunk_channels;
    sums.store(partials, blockIdx.y, gridDim.y, blockIdx.x * channels, gridDim.x * channels, chunks,
               reinterpret_cast<float*>(input_table));
  }
};

}  // namespace snugnet::cuda
