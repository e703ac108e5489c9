#include "cards/depthwise_tiling.hpp"

#include <cmath>

namespace snugnet::cuda {
namespace {

class DepthwiseTiler {
 public:
  DepthwiseTiler(const kernel::ConvolutionProblem& problem, const Chip& chip)
      : problem_(problem),
        backward_(problem.direction != kernel::Direction::forward),
        side_(static_cast<int>(std::max({problem.window.size.height, problem.window.size.width, int64_t{3}}) | 1)),
        stride_(static_cast<int>(problem.window.stride.width)),
        width_(static_cast<int>(widest_access / size_of(problem.type))),
        residents_(depthwise_residents(side_, backward_)),
        blocks_(residents_ * chip.multiprocessors),
        room_(std::min(chip.shared_bytes_for(residents_), 48 * kibibyte)) {}

  DepthwiseTiling best() const {
    constexpr int longest = 64;
    const int64_t packs = divide_up(problem_.x.channels, width_);
    DepthwiseTiling best = with(1, rows_at_once(), strip);
    double least = HUGE_VAL;
    // An odd count of chunks would cut the memory's sectors in two.
    for (int chunks = 1; chunks <= std::min<int64_t>(packs, 8); ++chunks) {
      if (chunks % 2 != 0 && chunks != packs) continue;
      for (int width = strip; width <= longest; width += strip) {
        for (int height = rows_at_once(); height <= longest; height += rows_at_once()) {
          const DepthwiseTiling tiling = with(chunks, height, width);
          if (tiling.shared_bytes > room_) break;
          if (const double own = cost(tiling); own < least) std::tie(least, best) = std::pair(own, tiling);
          if (tiling.down.tiles == tiling.down.dilation) break;
        }
      }
    }
    return best;
  }

 private:
  int rows_at_once() const { return backward_ ? stride_ : 2; }

  TiledAxis axis(int64_t inputs, int64_t outputs, int64_t padding, int64_t dilation, int length) const {
    const int64_t start = backward_ ? padding / dilation / stride_ * stride_ : 0;
    const int64_t end = divide_up(backward_ ? inputs + padding : outputs, dilation);
    const int staged = backward_ ? (length + side_ - 1) / stride_ : (length - 1) * stride_ + side_;
    const auto narrowed = [](auto... lengths) { return TiledAxis{static_cast<int>(lengths)...}; };
    return narrowed(inputs, outputs, padding, dilation, start, length, staged,
                    dilation * divide_up(end - start, length));
  }

  DepthwiseTiling with(int chunks, int height, int width) const {
    const auto& [size, stride, padding, dilation] = problem_.window;
    DepthwiseTiling tiling = {side_, stride_,
                              axis(problem_.x.height, problem_.y.height, padding.top, dilation.height, height),
                              axis(problem_.x.width, problem_.y.width, padding.left, dilation.width, width), chunks};
    tiling.columns = static_cast<int>(divide_up(problem_.x.channels, int64_t{chunks} * width_));
    tiling.tiles = static_cast<int>(problem_.images * tiling.down.tiles * tiling.across.tiles);
    const int64_t turns = divide_up(tiling.tiles, std::max(blocks_ / tiling.columns, 1));
    tiling.shares = static_cast<int>(divide_up(tiling.tiles, turns));

    // An odd count of 16 bytes puts neighbouring planes into different banks.
    tiling.row_words = static_cast<int>(round_up(tiling.across.staged, chunk_words));
    tiling.plane_words = tiling.down.staged * tiling.row_words | chunk_words;
    const int planes = (tiling.plane_words * chunk_words + chunk_words) * chunks;
    const int sums = 2 * side_ * depthwise_threads;  // which take the planes' place at the end
    const int per_channel = side_ * side_ + 4;       // the weights, and two lines
    tiling.shared_bytes = (std::max(planes, sums) + per_channel * chunks * width_) * static_cast<int>(sizeof(float));
    return tiling;
  }

  /// About the instructions of one thread, were its waits for memory counted as such.
  double cost(const DepthwiseTiling& tiling) const {
    const auto rounds = [&](int64_t pieces, int lanes) {
      return static_cast<double>(divide_up(pieces, depthwise_threads / lanes));
    };
    const int64_t strips = int64_t{tiling.down.length / rows_at_once()} * (tiling.across.length / strip);
    const double taps = side_ * side_;
    const double each_strip = backward_ ? 150 * stride_ + 22 * taps / stride_ : 100 + 22 * taps;
    const double tile = 600 + 150 * rounds(int64_t{tiling.down.staged} * tiling.across.staged, tiling.chunks) +
                        each_strip * rounds(strips, tiling.chunks * chunk_words);
    const double scattering = tiling.columns > 1 ? 1 + 1.0 / tiling.chunks : 1;
    const int64_t waves = divide_up(int64_t{tiling.shares} * tiling.columns, blocks_);
    return tile * scattering * static_cast<double>(divide_up(tiling.tiles, tiling.shares) * waves);
  }

  const kernel::ConvolutionProblem& problem_;
  bool backward_;
  int side_, stride_, width_, residents_, blocks_;
  Bytes room_;
};

}  // namespace

bool is_tiled_depthwise(const kernel::ConvolutionProblem& problem) {
  const auto& [size, stride, padding, dilation] = problem.window;
  const bool slides = stride == Size{1, 1} || (stride == Size{2, 2} && dilation == Size{1, 1});
  return problem.is_depthwise() && slides && std::max(size.height, size.width) <= 7 &&
         std::max({dilation.height, dilation.width, padding.top, padding.left}) <= 64 && has_narrow_indices(problem);
}

DepthwiseTiling tile_depthwise(const kernel::ConvolutionProblem& problem, const Chip& chip) {
  return DepthwiseTiler(problem, chip).best();
}

}  // namespace snugnet::cuda
