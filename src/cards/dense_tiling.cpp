#include "cards/dense_tiling.hpp"

#include <bit>

namespace snugnet::cuda {
namespace {

using kernel::Direction;

constexpr int slice_channels = 32;

bool has_dense_kernel(const kernel::ConvolutionProblem& problem, const Chip& chip) {
  const auto& [size, stride, padding, dilation] = problem.window;
  const int64_t channels = problem.x.channels;
  const int64_t in_group = channels / problem.groups;
  const bool divides = problem.groups == 1
                           ? channels % chunk_channels == 0 && problem.y.channels % chunk_channels == 0 &&
                                 std::max(channels, problem.y.channels) <= 1024
                           : channels == problem.y.channels && channels % slice_channels == 0 && in_group > 1 &&
                                 slice_channels % in_group == 0;
  return divides && chip.multiplies(problem.type) && has_narrow_indices(problem) && dilation == Size{1, 1} &&
         stride.height == stride.width && stride.width <= 2 && std::max(size.height, size.width) <= 7 &&
         padding.top < size.height && padding.left < size.width;
}

class DenseTiler {
 public:
  DenseTiler(const kernel::ConvolutionProblem& problem, const Chip& chip)
      : problem_(problem),
        chip_(chip),
        forward_(problem.direction == Direction::forward),
        has_dx_(problem.direction == Direction::input_gradient),
        stride_(static_cast<int>(problem.window.stride.width)),
        taps_(static_cast<int>(problem.window.size.height * problem.window.size.width)),
        slices_(problem.groups == 1 ? 1 : static_cast<int>(problem.x.channels / slice_channels)),
        inputs_(static_cast<int>(problem.x.channels / slices_ / chunk_channels)),
        outputs_(static_cast<int>(problem.y.channels / slices_ / chunk_channels)) {}

  std::optional<DenseTiling> best() const {
    const BlockShape block = forward_                                                 ? forward_block
                             : gradient_parts(backward_block) <= backward_block.warps ? backward_block
                                                                                      : wide_backward_block;
    if (!forward_ && gradient_parts(block) > block.warps) return std::nullopt;
    constexpr int most_pixels = 1024;
    std::optional<DenseTiling> best;
    const auto consider = [&](int height, int width) {
      const std::optional<DenseTiling> tiling = with(block, height, width);
      if (tiling && (!best || tiling->cycles < best->cycles)) best = tiling;
      return tiling.has_value();
    };
    if (problem_.is_pointwise()) {
      for (int width = warp_rows; width <= most_pixels && consider(1, width);) width += warp_rows;
      return best;
    }
    for (int width = 8; width <= 64; width *= 2) {
      const int step = std::max(warp_rows / width, 1);
      for (int height = step; height * width <= most_pixels && consider(height, width);) height += step;
    }
    return best;
  }

 private:
  static int even(int chunks) { return chunks + chunks % 2; }
  static int parts(int chunks, int of_columns) {
    return static_cast<int>(divide_up(int64_t{chunks} * chunk_channels, of_columns));
  }

  int gradient_parts(const BlockShape& block) const {
    return parts(outputs_, warp_rows) * parts(taps_ * inputs_, block.fragments * fragment_side);
  }

  DenseAxis axis(int64_t inputs, int64_t outputs, int64_t padding, int64_t size, int length) const {
    const int64_t lead = has_dx_ ? (size - 1 - padding) / stride_ : 0;
    const int64_t trail = has_dx_ ? (stride_ - 1 + padding) / stride_ : 0;
    const int64_t covered = has_dx_ ? std::max(outputs, divide_up(inputs, stride_)) : outputs;
    const auto narrowed = [](auto... lengths) { return DenseAxis{static_cast<int>(lengths)...}; };
    return narrowed(inputs, outputs, padding, size, length, int64_t{length - 1} * stride_ + size, lead + length + trail,
                    lead, divide_up(covered, length));
  }

  DenseLayout layout_of(const DenseAxis& down, const DenseAxis& across, const BlockShape& block) const {
    DenseLayout layout = {.weights_pitch = even(forward_ ? taps_ * inputs_ : inputs_) + 1};
    const int weight_rows = even(outputs_) * chunk_channels * (forward_ ? 1 : has_dx_ ? taps_ : 0);
    const int owned_inputs = has_dx_ ? down.length * across.length * stride_ * stride_ : 0;
    layout.output_table = taps_ * inputs_ / 4 + 1;
    layout.lines = layout.output_table + taps_ * even(outputs_) / 4 + 1;
    layout.weights = layout.lines + 4 * (inputs_ + (forward_ ? 0 : 2 * outputs_));
    layout.inputs = layout.weights + weight_rows * layout.weights_pitch;
    layout.outputs = layout.inputs + down.staged_inputs * across.staged_inputs * (inputs_ | 1);
    const int staged_outputs = down.staged_outputs * across.staged_outputs * (outputs_ | 1);
    layout.values = layout.outputs + staged_outputs;
    layout.results = layout.values + (forward_ ? 0 : staged_outputs);
    // At the end, each thread's sums take the place of all that.
    layout.end = std::max(layout.results + owned_inputs * (inputs_ | 1), 4 * block.warps * warp_threads);
    return layout;
  }

  std::optional<DenseTiling> with(BlockShape block, int height, int width) const {
    const auto& [size, stride, padding, dilation] = problem_.window;
    const bool flat = problem_.is_pointwise();
    const int64_t pixels = problem_.images * problem_.y.height * problem_.y.width;
    const DenseAxis down =
        flat ? axis(1, 1, 0, 1, 1) : axis(problem_.x.height, problem_.y.height, padding.top, size.height, height);
    const DenseAxis across = flat ? axis(pixels, pixels, 0, 1, width)
                                  : axis(problem_.x.width, problem_.y.width, padding.left, size.width, width);
    const DenseLayout layout = layout_of(down, across, block);
    while (block.residents > 0 && Bytes{layout.end} * widest_access > chip_.shared_bytes_for(block.residents))
      --block.residents;
    if (block.residents == 0) return std::nullopt;

    const int64_t tiles = (flat ? 1 : problem_.images) * down.tiles * across.tiles;
    const int64_t turns = divide_up(tiles, std::max(block.residents * chip_.multiprocessors / slices_, 1));
    DenseTiling tiling = {.down = down,
                          .across = across,
                          .stride = stride_,
                          .row_shift = flat ? 16 : std::countr_zero(static_cast<unsigned>(width)),
                          .input_chunks = inputs_,
                          .output_chunks = outputs_,
                          .group_channels = static_cast<int>(problem_.x.channels / problem_.groups),
                          .slices = slices_,
                          .tiles = static_cast<int>(tiles),
                          .shares = static_cast<int>(divide_up(tiles, turns)),
                          .block = block,
                          .layout = layout};
    const auto blocks = static_cast<double>(divide_up(int64_t{tiling.shares} * slices_, chip_.multiprocessors));
    // A block's waits for memory and at barriers hide only behind the work of the others.
    constexpr double waits = 1500;
    const double busy = busy_cycles(tiling);
    tiling.cycles = static_cast<double>(turns) * (blocks * busy + waits + 0.5 * busy);
    return tiling;
  }

  /// For one tile. Moving a chunk takes instructions, and the products are bound by reading shared memory.
  double busy_cycles(const DenseTiling& tiling) const {
    const int warps = tiling.block.warps;
    const auto moving = [&](int pixels, int chunks, double instructions) {
      return static_cast<double>(divide_up(pixels, warps * warp_threads / chunks)) * instructions * warps / 4;
    };
    const auto multiplying = [&](int count, int fragments, double steps) {
      return static_cast<double>(count + round_up(count, warps)) / 2 * (4 * (2 + fragments) * steps + 20 * fragments);
    };
    const int pixels = tiling.down.length * tiling.across.length;
    const int rows = pixels / warp_rows;
    const double staging = moving(tiling.down.staged_inputs * tiling.across.staged_inputs, inputs_, 100);
    if (forward_) {
      const int fragments = std::min(tiling.block.fragments, parts(outputs_, fragment_side));
      return staging + moving(pixels, outputs_, 50) +
             multiplying(rows * parts(outputs_, fragments * fragment_side), fragments, even(taps_ * inputs_) / 2.0);
    }
    const int classes = stride_ * stride_;
    const double for_weights = staging +
                               gradient_parts(tiling.block) * (pixels / 2.0) * (2 + tiling.block.fragments) / 2 +
                               moving(tiling.down.staged_outputs * tiling.across.staged_outputs, outputs_, 160);
    if (!has_dx_) return for_weights;
    return for_weights + moving(pixels * classes, inputs_, 120) +
           multiplying(classes * rows * parts(inputs_, warp_rows), 2, taps_ * even(outputs_) / 2.0 / classes);
  }

  const kernel::ConvolutionProblem& problem_;
  Chip chip_;
  bool forward_, has_dx_;
  int stride_, taps_, slices_;
  int inputs_, outputs_;  // chunks
};

}  // namespace

std::optional<DenseTiling> tile_dense(const kernel::ConvolutionProblem& problem, const Chip& chip) {
  return has_dense_kernel(problem, chip) ? DenseTiler(problem, chip).best() : std::nullopt;
}

}  // namespace snugnet::cuda
