// Convolutions with few weights, which are bound by memory: the first layers of a network, and small groups. A block
// keeps the weights in shared memory. For each tile of pixels it fetches the operands there, halo included, applies the
// prologue in place, multiplies on the tensor cores, and writes the result out through the epilogue, while the next
// tile's operands arrive.

#include "backend/cuda/dense_block.cuh"

namespace snugnet::cuda {
namespace {

__device__ __forceinline__ int own_warp() { return own_thread() / warp_threads; }
__device__ __forceinline__ int parts_for(int length, int each) { return (length + each - 1) / each; }

template <class T>
__global__ void __launch_bounds__(forward_block.warps* warp_threads, forward_block.residents)
    dense_forward(const DenseLayer layer, const Prologue input, const Chunks<T> x, const T* weights, const Chunks<T> y,
                  float* partials) {
  if constexpr (has_tensor_cores<T>()) {
    const DenseBlock<T> block(layer, shared_memory());
    block.prepare();
    block.load_weights(
        weights, [&](int filter, int tap) { return filter * layer.layout.weights_pitch + tap * layer.input_chunks; });
    await_earlier_kernels();
    block.fetch_inputs(x, blockIdx.y);
    block.input_lines.fill(layer.input_channels(), [&](int at) { return input.terms.line(block.first_input() + at); });
    __syncthreads();

    const int pitch = layer.output_chunks | 1;
    using OwnPart = Part<forward_block.fragments>;
    const int across = parts_for(layer.output_channels(), OwnPart::columns);
    OwnSums<chunk_channels> sums;
    for (int tile = blockIdx.y; tile < layer.tiles; tile += gridDim.y) {
      await_copies();
      block.activate_inputs(input, tile);
      __syncthreads();
      for (int index = own_warp(); index < layer.pixels() / warp_rows * across; index += forward_block.warps) {
        OwnPart part(index, across);
        part.template add_product<T>(block.template windows<false>(), block.template filters<false>(), 0,
                                     block.window_channels());
        block.put(part, layer.output_channels(), block.outputs, [&](int pixel) { return pixel * pitch; });
      }
      __syncthreads();
      block.fetch_inputs(x, tile + gridDim.y);
      const Mover own(layer.by_output_chunks);
      const Patch patch = layer.patch(tile, false);
#pragma unroll 2
      for (int place = own.first; place < layer.pixels(); place += own.step) {
        const int pixel = patch.pixel(layer.place(place));
        if (pixel < 0) continue;
        const Chunk<T> values = block.at(block.outputs, place * pitch + own.chunk);
        y(pixel, own.chunk) = values;
#pragma unroll
        for (int index = 0; index < chunk_channels; ++index) sums.add(index, values[index], values[index]);
      }
    }
    if (partials != nullptr) block.store(sums, partials, layer.output_chunks);
  }
}

template <class T>
struct DenseGradients {
  Prologue input, output;
  const Line* through_statistics;
  const T* weights;
  Chunks<T> x, z, dy, earlier, dx;
  float *partials, *dweights;

  /// For the input's gradient, the weights have a row for each tap and filter, with the taps in their turns.
  __device__ __forceinline__ void prepare_phases(const DenseBlock<T>& block) const {
    const DenseLayer& layer = block.layer;
    const int chunks = layer.padded_outputs() / chunk_channels;
    for (int index = threadIdx.x; index < layer.taps() * chunks; index += blockDim.x) {
      const int tap = index / chunks, chunk = index % chunks;
      const auto reach = [&](const DenseAxis& axis, int at) {
        return axis.lead + ((((at + axis.padding) & layer.halving()) + axis.padding - at) >> layer.halving());
      };
      const auto [column, row] = layer.by_window.divide(tap);
      block.output_table[layer.turn_of(tap) * chunks + chunk] =
          layer.output_offset({reach(layer.across, column), reach(layer.down, row)}) +
          min(chunk, layer.output_chunks - 1);
    }
    block.load_weights(weights, [&](int filter, int tap) {
      return (layer.turn_of(tap) * layer.padded_outputs() + filter) * layer.layout.weights_pitch;
    });
  }

  __device__ __forceinline__ void fetch(const DenseBlock<T>& block, int tile) const {
    if (tile >= block.layer.tiles) return;
    block.template for_each_output<copying_depth>(tile, [&](int offset, int pixel, int chunk) {
      dy.fetch(block.outputs + offset, pixel, chunk);
      if (z) z.fetch(block.values + offset, pixel, chunk);
    });
    if (dweights != nullptr) block.fetch_inputs(x, tile);
  }

  /// Turns dy into the gradient of z.
  __device__ __forceinline__ void differentiate_outputs(const DenseBlock<T>& block, int tile) const {
    if (!output.present) return;
    const int chunk = Mover(block.layer.by_output_chunks).chunk;
    const auto forward = block.output_lines.of(chunk), backward = block.through_statistics.of(chunk);
    output.curve.with([&](auto curve) {
      block.template for_each_output<1>(tile, [&](int offset, int pixel, int) {
        Chunk<T>& gradient = block.at(block.outputs, offset);
        if (pixel >= 0) gradient = differentiated(curve, forward, backward, block.at(block.values, offset), gradient);
      });
    });
  }

  template <int warps>
  __device__ __forceinline__ void multiply_for_input(const DenseBlock<T>& block) const {
    const DenseLayer& layer = block.layer;
    const int across = parts_for(layer.input_channels(), Part<2>::columns);
    const int in_phase = layer.pixels() / warp_rows * across;
    const auto gradients = factor<false>(
        block.outputs, layer.pixels(), [&](int pixel) { return layer.output_offset(layer.place(pixel)); },
        [&](int chunk) { return block.output_table[chunk]; });
    // From the last warp down, since the first ones have the weights' gradient to do.
    for (int index = warps - 1 - own_warp(); index < in_phase << 2 * layer.halving(); index += warps) {
      const Phase phase(layer, {index / in_phase % 2, index / in_phase / 2});
      Part<2> part(index % in_phase, across);
      part.template add_product<T>(gradients, block.template filters<true>(), phase.start * layer.padded_outputs(),
                                   (phase.start + phase.taps.x * phase.taps.y) * layer.padded_outputs());
      block.put(part, layer.input_channels(), block.results, [&](int pixel) {
        const int2 at = layer.place(pixel);
        const int column = at.x * layer.stride + ((phase.remainder.x + layer.across.padding) & layer.halving());
        const int row = at.y * layer.stride + ((phase.remainder.y + layer.down.padding) & layer.halving());
        return (row * layer.stride * layer.across.length + column) * (layer.input_chunks | 1);
      });
    }
  }

  /// x is read again for the sums, but from a cache.
  __device__ __forceinline__ void write_input_gradient(const DenseBlock<T>& block, int tile,
                                                       OwnSums<chunk_channels>& sums) const {
    const DenseLayer& layer = block.layer;
    const Mover own(layer.by_input_chunks);
    const Patch patch = layer.patch(tile, true);
    const auto lines = block.input_lines.of(own.chunk);
    const int end = layer.pixels() << 2 * layer.halving();
    struct Loaded {
      int pixel;
      Chunk<T> x, earlier;
    };
    const auto load = [&](int place) {
      const int pixel = place < end ? patch.pixel(layer.place(place, layer.halving())) : -1;
      return Loaded{pixel, partials != nullptr && pixel >= 0 ? x(pixel, own.chunk) : Chunk<T>{},
                    earlier && pixel >= 0 ? earlier(pixel, own.chunk) : Chunk<T>{}};
    };
    Loaded next = load(own.first);
#pragma unroll 1
    for (int place = own.first; place < end; place += own.step) {
      const Loaded in = next;
      next = load(place + own.step);
      if (in.pixel < 0) continue;
      Chunk<T> total = block.at(block.results, place * (layer.input_chunks | 1) + own.chunk);
      if (earlier) total = Chunk<T>::of([&](int index) { return total[index] + in.earlier[index]; });
      dx(in.pixel, own.chunk) = total;
      if (partials == nullptr) continue;
      input.curve.with([&](auto curve) {
#pragma unroll
        for (int index = 0; index < chunk_channels; ++index)
          sums.add(index, total[index] * curve.slope_at(lines[index](in.x[index])), in.x[index]);
      });
    }
  }
};

/// Each warp keeps a part of it. Where there are fewer parts than warps, several share each and take turns with the
/// pixels.
template <class T, int warps, int fragments>
class WeightGradient {
 public:
  __device__ __forceinline__ explicit WeightGradient(const DenseBlock<T>& block)
      : block_(block),
        across_(parts_for(block.window_channels(), Part<fragments>::columns)),
        parts_(across_ * parts_for(block.layer.output_channels(), warp_rows)),
        turns_(warps / parts_),
        turn_(own_warp() / parts_),
        part_(own_warp() % parts_, across_) {}

  __device__ __forceinline__ void add_tile() {
    const DenseLayer& layer = block_.layer;
    if (turn_ >= turns_) return;
    const auto gradients = factor<true>(
        block_.outputs + layer.output_offset({layer.across.lead, layer.down.lead}), layer.output_channels(),
        [&](int pixel) { return layer.output_offset(layer.place(pixel)); },
        [&](int chunk) { return min(chunk, layer.output_chunks - 1); });
    part_.template add_product<T>(gradients, block_.template windows<true>(), turn_ * fragment_side, layer.pixels(),
                                  turns_ * fragment_side);
  }

  /// The warps of one part meet in shared memory, where they add up in a fixed order.
  __device__ __forceinline__ void store(float* share) {
    const DenseLayer& layer = block_.layer;
    auto* meeting = reinterpret_cast<float4*>(block_.input_table);
    unrolled<2, fragments>([&](int down, int across) {
      if (turns_ == 1) return;
      __syncthreads();
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const float(&own)[4] = part_.sums[down][2 * across + half];
        meeting[half * blockDim.x + threadIdx.x] = {own[0], own[1], own[2], own[3]};
      }
      __syncthreads();
      for (int turn = 1; turn_ == 0 && turn < turns_; ++turn) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          float(&own)[4] = part_.sums[down][2 * across + half];
          const float4 more = meeting[half * blockDim.x + turn * parts_ * warp_threads + threadIdx.x];
          own[0] += more.x, own[1] += more.y, own[2] += more.z, own[3] += more.w;
        }
      }
    });
    if (turn_ > 0) return;
    part_.for_each_pair([&](int filter, int column, float first, float second) {
      if (filter >= layer.output_channels() || column >= block_.window_channels()) return;
      const auto [chunk, tap] = layer.by_input_chunks.divide(column / chunk_channels);
      const int index = layer.weight_index(filter, tap, chunk * chunk_channels + column % chunk_channels);
      if (index >= 0) *reinterpret_cast<float2*>(share + index) = {first, second};
    });
  }

 private:
  const DenseBlock<T>& block_;
  int across_, parts_, turns_, turn_;
  Part<fragments> part_;
};

template <class T, int warps, int residents, int fragments>
__global__ void __launch_bounds__(warps* warp_threads, residents)
    dense_backward(const DenseLayer layer, const DenseGradients<T> on) {
  if constexpr (has_tensor_cores<T>()) {
    const DenseBlock<T> block(layer, shared_memory());
    block.prepare();
    if (on.dx) on.prepare_phases(block);
    await_earlier_kernels();
    on.fetch(block, blockIdx.y);
    const int first = block.first_output();
    block.input_lines.fill(layer.input_channels(),
                           [&](int at) { return on.input.terms.line(block.first_input() + at); });
    block.output_lines.fill(layer.output_channels(), [&](int at) { return on.output.terms.line(first + at); });
    block.through_statistics.fill(on.through_statistics != nullptr ? layer.output_channels() : 0,
                                  [&](int at) { return on.through_statistics[first + at]; });
    __syncthreads();

    WeightGradient<T, warps, fragments> dweights(block);
    OwnSums<chunk_channels> sums;
    for (int tile = blockIdx.y; tile < layer.tiles; tile += gridDim.y) {
      await_copies();
      on.differentiate_outputs(block, tile);
      if (on.dweights != nullptr) block.activate_inputs(on.input, tile);
      __syncthreads();
      if (on.dweights != nullptr) dweights.add_tile();
      if (on.dx) on.template multiply_for_input<warps>(block);
      __syncthreads();
      on.fetch(block, tile + gridDim.y);
      if (on.dx) on.write_input_gradient(block, tile, sums);
    }
    if (on.dweights != nullptr) {
      const int count = layer.slices * layer.output_channels() * layer.taps() * layer.group_channels;
      dweights.store(on.dweights + int64_t{blockIdx.y} * count);
    }
    if (on.partials == nullptr) return;
    sums.centre(on.input.terms, block.first_input() + Mover(layer.by_input_chunks).chunk * chunk_channels, INT32_MAX);
    block.store(sums, on.partials, layer.input_chunks);
  }
}

/// Calls body(T, grid).
template <class Body>
void with_grid(DataType type, const DenseTiling& tiling, int shares, const Body& body) {
  const Tiling grid = {dim3(tiling.slices, shares), dim3(tiling.block.warps * warp_threads),
                       tiling.layout.end * widest_access};
  type == DataType::bf16 ? body(__nv_bfloat16{}, grid) : body(__half{}, grid);
}

template <class T, const BlockShape& shape>
constexpr auto backward_kernel = dense_backward<T, shape.warps, shape.residents, shape.fragments>;

}  // namespace

void launch_dense(const kernel::FusedConvolve& call, const Frame& frame) {
  const Addresses& at = frame.at;
  const DenseTiling tiling = tile_dense(call.problem(), frame.chip).value();
  const int shares = call.sums.memory ? call.sums.shares : tiling.shares;
  with_grid(call.y.type, tiling, shares, [&]<class T>(T, const Tiling& grid) {
    start_early(dense_forward<T>, grid, frame, DenseLayer(tiling), Prologue(call.input, at),
                Chunks<T>(call.input.x, at, tiling.slices), at.of<T>(call.weights),
                Chunks<T>(call.y, at, tiling.slices), at.of<float>(call.sums.memory));
  });
}

void launch_dense(const kernel::FusedConvolveBackward& call, float* dweights, const Frame& frame) {
  const Addresses& at = frame.at;
  const DenseTiling tiling = tile_dense(call.problem(), frame.chip).value();
  with_grid(call.dy.type, tiling, call.shares, [&]<class T>(T, const Tiling& grid) {
    const auto chunks = [&](const View& view) { return Chunks<T>(view, at, tiling.slices); };
    const DenseGradients<T> on = {.input = {call.input, at},
                                  .output = {call.output, at},
                                  .through_statistics = at.of<Line>(call.through_statistics),
                                  .weights = at.of<T>(call.weights),
                                  .x = chunks(call.input.x),
                                  .z = chunks(call.output.x),
                                  .dy = chunks(call.dy),
                                  .earlier = chunks(call.earlier),
                                  .dx = chunks(call.dx),
                                  .partials = at.of<float>(call.sums),
                                  .dweights = dweights};
    const bool wide = tiling.block.warps == wide_backward_block.warps;
    start_early(wide ? backward_kernel<T, wide_backward_block> : backward_kernel<T, backward_block>, grid, frame,
                DenseLayer(tiling), on);
  });
}

}  // namespace snugnet::cuda
