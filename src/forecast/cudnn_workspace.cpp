#include "forecast/cudnn_workspace.hpp"

#include <bit>

namespace snugnet {
namespace {

constexpr Bytes single = 4;
constexpr Bytes half = 2;

/// From about this many multiplications on, transforming the weights pays.
constexpr double work_for_fft = 5e9;

int64_t values_of(const ConvolutionProblem& problem, const Shape& shape, int64_t channel_multiple = 1) {
  return checked_product({problem.images, round_up(shape.channels, channel_multiple), shape.height, shape.width});
}

int64_t weights_of(const ConvolutionProblem& problem) {
  return checked_product(
      {problem.output.channels, problem.input.channels / problem.groups, problem.window, problem.window});
}

/// Tensor cores read channels last, and Darknet keeps them first. So cuDNN makes a padded copy of all three tensors.
int64_t transposed_values(const ConvolutionProblem& problem, int64_t channel_multiple) {
  const int64_t multiple = problem.groups == 1 ? channel_multiple : 1;
  return values_of(problem, problem.input, multiple) + values_of(problem, problem.output, multiple) +
         weights_of(problem);
}

Bytes implicit_gemm_bound(const ConvolutionProblem& problem) {
  // A weight gradient may be summed in parts, each with a copy of the weights.
  const bool in_many_parts = problem.window == 1 && problem.input.size() != Size{1, 1};
  const int64_t parts = !problem.backward ? 0 : in_many_parts ? 16 : 4;
  return single * (transposed_values(problem, 8) + parts * weights_of(problem)) + 16 * mebibyte;
}

int64_t fft_side(const ConvolutionProblem& problem) {
  const int64_t padded = std::max(problem.input.height, problem.input.width) + problem.padding;
  return std::max<int64_t>(16, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(padded))));
}

bool has_fft(const ConvolutionProblem& problem) {
  return problem.stride == 1 && problem.groups == 1 && fft_side(problem) <= 256;
}

/// Two copies of the spectra of all filters and input channels. So a small map with many channels takes gigabytes.
Bytes fft_bytes(const ConvolutionProblem& problem) {
  const int64_t side = fft_side(problem);
  const int64_t spectra = std::max(checked_product({problem.input.channels, problem.output.channels + problem.images}),
                                   checked_product({problem.output.channels, problem.images}));
  constexpr int64_t beyond_any_card = int64_t{1} << 40;  // more would overflow
  return 2 * std::min(spectra, beyond_any_card) * side * (side / 2 + 1) * 2 * single;
}

double multiplications(const ConvolutionProblem& problem) {
  return static_cast<double>(problem.images * problem.output.height * problem.output.width) *
         static_cast<double>(weights_of(problem));
}

/// Whether the forward FFT is ranked above the plain implicit GEMM, which takes no workspace. The bounds are fitted to
/// cuDNN's ranking on the stock models' layers: it favours many channels, and much work for each byte of spectra.
bool fft_beats_plain_gemm(const ConvolutionProblem& problem, Appetite appetite) {
  const int64_t channels = problem.input.channels;
  const int64_t filters = problem.output.channels;
  const double work = multiplications(problem);
  const double work_per_byte = work / static_cast<double>(fft_bytes(problem));
  if (problem.window == 1) return appetite == Appetite::most && filters % 32 != 0 && weights_of(problem) >= 200'000;
  if (appetite == Appetite::most) return fft_side(problem) <= 32 || channels >= 256 || work_per_byte >= 0.4;
  return (channels >= 640 && filters >= 256) || (work >= work_for_fft && (filters >= 384 || work_per_byte >= 8));
}

}  // namespace

Bytes CudnnWorkspace::bytes(const ConvolutionProblem& problem, Bytes limit) const {
  Bytes most = run_.build == Build::half ? half_bytes(problem) : 0;
  // A bound on an algorithm's need says nothing of whether the need itself is below the limit.
  const auto consider = [&](Bytes need, Bytes bound) {
    if (need < limit) most = std::max(most, appetite_ == Appetite::most ? std::min(bound, limit) : need);
  };
  consider(appetite_ == Appetite::most ? 0 : implicit_gemm_bytes(problem), implicit_gemm_bound(problem));
  if (has_fft(problem) && picks_fft(problem)) consider(fft_bytes(problem), fft_bytes(problem) / 20 * 21);
  return most;
}

Bytes CudnnWorkspace::implicit_gemm_bytes(const ConvolutionProblem& problem) const {
  if (problem.window == 1) {
    const bool transposes = problem.input.channels >= 256 && problem.input.size() != Size{1, 1};
    return single * (transposes ? transposed_values(problem, 4) : problem.backward ? weights_of(problem) : 0);
  }
  // Before Ampere fp32 does not run on tensor cores. The logs of a V100 show one copy of the largest tensor.
  if (card_.capability < 80)
    return single * std::max(values_of(problem, problem.input), values_of(problem, problem.output));
  if (problem.input.channels < 8 && problem.groups == 1) {
    const bool transposes = problem.window >= 7 || (problem.output.channels <= 16 && problem.stride == 1);
    return problem.backward && transposes ? single * transposed_values(problem, 4) : 0;
  }
  // A strided forward pass writes its output in place.
  const int64_t spared = !problem.backward && problem.stride > 1 ? values_of(problem, problem.output) : 0;
  return single * (transposed_values(problem, 4) - spared);
}

Bytes CudnnWorkspace::half_bytes(const ConvolutionProblem& problem) const {
  if (card_.capability < 70) return 0;
  if (!problem.backward && problem.input.channels < 8 && appetite_ == Appetite::likely) return 0;
  // An output that had to be padded is summed in fp32 first.
  const bool padded = problem.window == 1 && problem.output.channels % 8 != 0;
  return half * transposed_values(problem, 8) + (padded ? single * values_of(problem, problem.output) : 0) +
         (appetite_ == Appetite::most ? 16 * mebibyte : 0);
}

bool CudnnWorkspace::picks_fft(const ConvolutionProblem& problem) const {
  // hank-ai's training rules out the algorithm that cuDNN ranks first, and so gets its second.
  if (run_.fork == Fork::hank && !run_.inference && fft_beats_plain_gemm(problem, appetite_)) return true;
  if (appetite_ == Appetite::likely || problem.window == 1) return false;
  // Users' logs show gigabytes of workspace on some other cards, as an FFT of the deepest layers takes.
  if (card_.capability != 90 && fft_side(problem) == 16 && multiplications(problem) >= work_for_fft) return true;
  // It is picked for the gradient of a few filters, over many images or a wide window.
  const bool many_small_images = problem.images >= 32 && fft_side(problem) <= 64;
  return problem.backward && problem.input.channels >= 24 && problem.output.channels <= 96 &&
         (many_small_images || problem.window >= 5);
}

}  // namespace snugnet
