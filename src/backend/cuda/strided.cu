// The general loops of kernel::Strided, and the matrix products among them.

#include "backend/cuda/any_type.cuh"

namespace snugnet::cuda {
namespace {

using Axes = kernel::Strided::Axes;

/// Finds a turn's place in a, b, dy and y.
struct Walk {
  int rank = 0;
  int turns = 1;
  Divisor lengths[kernel::Strided::most_axes];  // the innermost first
  int4 steps[kernel::Strided::most_axes];

  explicit Walk(const Axes& axes) : turns(static_cast<int>(turns_of(axes))) {
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis, ++rank) {
      lengths[rank] = Divisor(axis->length);
      steps[rank] = narrowed(axis->steps);
    }
  }

  static int4 narrowed(const kernel::Strided::Steps& all) { return make_int4(all[0], all[1], all[2], all[3]); }

  __device__ __forceinline__ int4 places(int turn, int4 at) const {
#pragma unroll
    for (int axis = 0; axis < kernel::Strided::most_axes; ++axis) {
      if (axis >= rank) break;
      const int2 split = lengths[axis].divide(turn);
      const int4 step = steps[axis];
      at = {at.x + split.x * step.x, at.y + split.x * step.y, at.z + split.x * step.z, at.w + split.x * step.w};
      turn = split.y;
    }
    return at;
  }
};

struct Operands {
  Function function;
  kernel::Strided::Term term;
  bool takes_largest;
  Elements a, b, dy, y;
  int4 origin;

  __device__ __forceinline__ float combine(float one, float other) const {
    return takes_largest ? Function{Function::maximum}.value_at(one, other) : one + other;
  }
};

/// How a block's threads share the work.
struct Lanes {
  int count;      // for each output, a power of two
  bool adjacent;  // whether those are neighbours, since their terms are
};

/// A thread has `width` outputs, which lie `run` apart. Each row of blocks takes a share of the terms, and where there
/// are several, writes it to `partials`.
template <int width>
__global__ void __launch_bounds__(block_threads)
    loop(const SNUGNET_GRID_CONSTANT Operands on, const SNUGNET_GRID_CONSTANT Walk kept,
         const SNUGNET_GRID_CONSTANT Walk reduced, int4 run, Lanes lanes, float* partials) {
  __shared__ float shared[width][block_threads];
  const int outputs = block_threads / lanes.count;
  const int lane = lanes.adjacent ? threadIdx.x % lanes.count : threadIdx.x / outputs;
  const int output = blockIdx.x * outputs + (lanes.adjacent ? threadIdx.x / lanes.count : threadIdx.x % outputs);
  const int4 origin = kept.places(min(output, kept.turns - 1), on.origin);
  float results[width];
#pragma unroll
  for (float& result : results) result = on.takes_largest ? -INFINITY : 0;
  for (int turn = blockIdx.y * lanes.count + lane; turn < reduced.turns; turn += gridDim.y * lanes.count) {
    const int4 at = reduced.places(turn, origin);
    float a[width], b[width] = {}, dy[width] = {};
    on.a.load(at.x, run.x, width, a);
    if (on.b.data != nullptr) on.b.load(at.y, run.y, width, b);
    if (on.dy.data != nullptr) on.dy.load(at.z, run.z, width, dy);
#pragma unroll
    for (int index = 0; index < width; ++index)
      results[index] = on.combine(results[index], term_at(on.function, on.term, a[index], b[index], dy[index]));
  }
  for (int half = lanes.count / 2; half > 0; half /= 2) {
#pragma unroll
    for (int index = 0; index < width; ++index) shared[index][threadIdx.x] = results[index];
    __syncthreads();
    const int other = lane < half ? threadIdx.x + half * (lanes.adjacent ? 1 : outputs) : threadIdx.x;
#pragma unroll
    for (int index = 0; index < width; ++index) results[index] = on.combine(results[index], shared[index][other]);
    __syncthreads();
  }
  if (lane > 0 || output >= kept.turns) return;
  if (gridDim.y == 1) return on.y.store(origin.w, run.w, width, results);
#pragma unroll
  for (int index = 0; index < width; ++index)
    partials[(blockIdx.y * kept.turns + output) * width + index] = results[index];
}

void launch_loops(const Operands& on, Axes kept, const Axes& reduced, const Frame& frame, bool may_share = true) {
  constexpr int least_terms = 8;  // for each thread
  const int64_t outputs = turns_of(kept);
  const int64_t terms = turns_of(reduced);
  const auto is_near = [](const Axes& axes) { return !axes.empty() && std::abs(axes.back().steps[0]) == 1; };
  const bool adjacent = is_near(reduced) && !is_near(kept);
  const int width = !adjacent && !kept.empty() && kept.back().length % 4 == 0 ? 4 : 1;
  Axes runs = kept;
  if (width > 1) {
    runs.back().length /= width;
    for (int64_t& step : runs.back().steps) step *= width;
  }

  const int64_t threads = 4 * block_threads * frame.chip.multiprocessors;  // that fill the card
  const int64_t helpers = std::max<int64_t>(std::min(terms / least_terms, threads * width / outputs), 1);
  const int64_t count =
      adjacent ? std::min<int64_t>(std::max(helpers, std::min<int64_t>(terms / 2, warp_threads)), block_threads)
               : std::min<int64_t>(helpers, block_threads / std::min<int64_t>(outputs / width, 16));
  const Lanes lanes = {static_cast<int>(std::bit_floor(static_cast<uint64_t>(count))), adjacent};
  const int64_t room = may_share ? strided_partials / outputs : 1;
  const int64_t shares = std::max<int64_t>(std::min(helpers / lanes.count, room), 1);
  auto* partials = reinterpret_cast<float*>(frame.workspace);
  with_constant<1, 4>(width, [&](auto constant) {
    start(loop<constant.value>, {dim3(divide_up(outputs / width, block_threads / lanes.count), shares), block_threads},
          frame, on, Walk(runs), Walk(reduced),
          Walk::narrowed(width > 1 ? kept.back().steps : kernel::Strided::Steps{}), lanes, partials);
  });
  if (shares == 1) return;

  int64_t step = 1;
  for (auto axis = kept.rbegin(); axis != kept.rend(); step *= axis++->length)
    axis->steps = {step, 0, 0, axis->steps[3]};
  const Operands total = {{}, {},   on.takes_largest,      {frame.workspace, DataType::fp32}, {},
                          {}, on.y, {0, 0, 0, on.origin.w}};
  launch_loops(total, kept, {{shares, {outputs}}}, frame, false);
}

constexpr int tile_side = 64;
constexpr int tile_depth = 16;
constexpr int patch_side = 4;  // of a thread's outputs

/// Fetches one factor's part of a tile.
struct Factor {
  Elements values;
  bool along_depth;  // which way its neighbours lie

  template <class Place>
  __device__ __forceinline__ void stage(float (&tile)[tile_depth][tile_side + 4], const Place& place) const {
#pragma unroll
    for (int cell = threadIdx.x; cell < tile_side * tile_depth; cell += block_threads) {
      const int depth = along_depth ? cell % tile_depth : cell / tile_side;
      const int side = along_depth ? cell / tile_depth : cell % tile_side;
      const int at = place(side, depth);
      tile[depth][side] = at >= 0 ? values[at] : 0;
    }
  }
};

struct Product {
  Factor a, b;
  Elements y;
  float gain;
  int4 origin;
  Walk batch, rows, columns, depth;
};

__global__ void __launch_bounds__(block_threads) multiply_matrices(const SNUGNET_GRID_CONSTANT Product of) {
  __shared__ alignas(16) float a[tile_depth][tile_side + 4], b[tile_depth][tile_side + 4];
  __shared__ int4 rows[tile_side], columns[tile_side], depths[tile_depth];
  const int4 origin = of.batch.places(blockIdx.x, of.origin);
  const int height = of.rows.turns - blockIdx.y * tile_side, width = of.columns.turns - blockIdx.z * tile_side;
  if (threadIdx.x < tile_side) {
    rows[threadIdx.x] = of.rows.places(blockIdx.y * tile_side + threadIdx.x, origin);
    columns[threadIdx.x] = of.columns.places(blockIdx.z * tile_side + threadIdx.x, {0, origin.y, 0, 0});
  }
  const int top = threadIdx.x / (tile_side / patch_side) * patch_side;
  const int left = threadIdx.x % (tile_side / patch_side) * patch_side;
  float sums[patch_side][patch_side] = {};
  for (int first = 0; first < of.depth.turns; first += tile_depth) {
    if (threadIdx.x < tile_depth) depths[threadIdx.x] = of.depth.places(first + threadIdx.x, {});
    __syncthreads();
    const int deep = of.depth.turns - first;
    of.a.stage(a, [&](int row, int at) { return row < height && at < deep ? rows[row].x + depths[at].x : -1; });
    of.b.stage(b,
               [&](int column, int at) { return column < width && at < deep ? columns[column].y + depths[at].y : -1; });
    __syncthreads();
#pragma unroll
    for (int at = 0; at < tile_depth; ++at) {
      const auto down = *reinterpret_cast<const Pack<float, patch_side>*>(&a[at][top]);
      const auto across = *reinterpret_cast<const Pack<float, patch_side>*>(&b[at][left]);
      unrolled<patch_side, patch_side>([&](int row, int column) { sums[row][column] += down[row] * across[column]; });
    }
  }
  unrolled<patch_side, patch_side>([&](int row, int column) {
    if (top + row < height && left + column < width)
      of.y.store<1>(rows[top + row].w + columns[left + column].w, 1, 1, {of.gain * sums[row][column]});
  });
}

/// Returns whether the call is a batch of matrix products that are worth their tiles.
bool launch_product(const kernel::Strided& call, const Operands& on, const Frame& frame) {
  if (call.function.kind != Function::multiply || call.takes_largest || call.reduced.empty()) return false;
  Axes batch, rows, columns;
  for (const kernel::Strided::Axis& axis : call.kept)
    (axis.steps[1] == 0 ? rows : axis.steps[0] == 0 ? columns : batch).push_back(axis);
  const int64_t height = divide_up(turns_of(rows), tile_side), width = divide_up(turns_of(columns), tile_side);
  if (std::min(turns_of(rows), turns_of(columns)) < 8 || std::max(height, width) > UINT16_MAX) return false;
  const kernel::Strided::Steps& inner = call.reduced.back().steps;
  start(multiply_matrices, {dim3(turns_of(batch), height, width), block_threads}, frame,
        Product{{on.a, inner[0] == 1},
                {on.b, inner[1] == 1},
                on.y,
                call.function.first,
                on.origin,
                Walk(batch),
                Walk(rows),
                Walk(columns),
                Walk(call.reduced)});
  return true;
}

}  // namespace

void launch(const kernel::Strided& call, const Frame& frame) {
  const auto elements = [&](const View& view) { return Elements{frame.at.of(view), view.type}; };
  const Operands on = {call.function,    call.term,         call.takes_largest, elements(call.a),
                       elements(call.b), elements(call.dy), elements(call.y),   Walk::narrowed(call.offsets)};
  if (!launch_product(call, on, frame)) launch_loops(on, call.kept, call.reduced, frame);
}

}  // namespace snugnet::cuda
