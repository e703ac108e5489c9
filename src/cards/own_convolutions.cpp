#include "cards/own_convolutions.hpp"

#include "cards/dense_tiling.hpp"
#include "cards/depthwise_tiling.hpp"

namespace snugnet::cuda {
namespace {

using kernel::ConvolutionProblem;
using kernel::Direction;

/// The seconds that the fused kernel saves on cuDNN's and the passes of batch norm that it takes in.
std::optional<double> gain_of(const ConvolutionProblem& problem, const Chip& chip, const Speeds& speeds) {
  const std::optional<DenseTiling> tiling = tile_dense(problem, chip);
  if (!tiling) return std::nullopt;
  constexpr double clock = 1.7e9;
  const auto pass_over = [&](const Shape& shape) {
    return static_cast<double>(problem.images * values_in(shape) * size_of(problem.type)) /
           speeds.memory_bytes_per_second;
  };
  const double x = pass_over(problem.x);
  const double y = pass_over(problem.y);
  const auto roofline = [](double one, double other) { return std::max(one, other) + 0.3 * std::min(one, other); };
  const double by_cudnn =
      2 * speeds.launch_seconds + roofline(problem.tiled_flops(speeds.channel_tile) / speeds.flops, x + y);
  const double products = problem.tiled_flops(fragment_side) / speeds.flops;
  const auto fused = [&](double passes, int gradients) {
    return 2 * speeds.launch_seconds + std::max(tiling->cycles / clock, roofline(gradients * products, passes));
  };
  if (problem.direction == Direction::forward) return by_cudnn + y + speeds.launch_seconds - fused(x + y, 1);
  const double activating = 3 * y + speeds.launch_seconds;
  if (problem.direction == Direction::weight_gradient) return by_cudnn + activating - fused(x + 2 * y, 1);
  return 2 * by_cudnn + activating - fused(2 * (x + y), 2);
}

}  // namespace

bool pays_to_fuse(const ConvolutionProblem& problem, const Chip& chip, const Speeds& speeds) {
  if (problem.is_depthwise()) return is_tiled_depthwise(problem);
  const std::optional<double> gain = gain_of(problem, chip, speeds);
  if (!gain || problem.direction != Direction::forward) return gain > 0;
  // Only if both directions are fused can the input stay unwritten, which is worth more than the forward pass can lose.
  ConvolutionProblem backward = problem;
  backward.direction = Direction::input_gradient;
  return gain > 0 || gain_of(backward, chip, speeds) > 0;
}

int shares_of(const ConvolutionProblem& problem, const Chip& chip) {
  return problem.is_depthwise() ? tile_depthwise(problem, chip).shares : tile_dense(problem, chip).value().shares;
}

std::optional<Bytes> own_workspace(const kernel::Convolve& call, const Chip& chip) {
  const ConvolutionProblem problem = call.problem();
  // With so few channels, cuDNN's tiles are mostly padding.
  const bool narrow = problem.groups == 1 && std::min(problem.x.channels, problem.y.channels) <= chunk_channels;
  if (!(problem.is_depthwise() ? is_tiled_depthwise(problem) : narrow && tile_dense(problem, chip)))
    return std::nullopt;
  if (call.direction != Direction::weight_gradient) return 0;
  return shares_of(problem, chip) * call.weights.elements() * size_of(DataType::fp32);
}

}  // namespace snugnet::cuda
